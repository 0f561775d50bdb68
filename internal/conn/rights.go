package conn

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

var checkRightsScript = Scripts.MustLink("check_rights")

// A Need is the commands without which some activity would stop halfway through a script. Redis keeps what such a script has
// written, so the activity must not begin.
type Need struct {
	what     string
	commands []string // "publish" and "subscribe" stand for their sharded forms on a Cluster
}

// The needs. Each has only what its activity always uses, so that a user with just those rights can do it.
var (
	ToSubmit        = Need{"submitting", strings.Fields("time get set del exists hget hmget hset hincrby rpush publish")}
	ToSubmitTimed   = Need{"submitting with a delay, a deadline or a named session", append(strings.Fields("zadd zrange"), ToSubmit.commands...)}
	ToSubmitInTurns = Need{"submitting for a tenant", append(strings.Fields("zrangebyscore zcard hdel"), ToSubmitTimed.commands...)}
	ToWork          = Need{"a worker", append(strings.Fields(
		"subscribe pexpire pttl unlink copy hgetall hdel hlen llen lpush lpop lindex zrem zscore zmscore zrangebyscore zremrangebyscore xlen"), ToSubmitTimed.commands...)}
	ToWorkInTurns = Need{"a worker in a namespace of format 2", append(strings.Fields("zcard hexists"), ToWork.commands...)}
	ToSend        = Need{"sending events", strings.Fields("time get hmget hset pexpire xadd publish")}
	ToSendNamed   = Need{"sending events under a name", strings.Fields("time get hmget hset zadd zrange zremrangebyscore xadd publish")}
	ToListen      = Need{"listening to events", strings.Fields(
		"time get set del pexpire pttl hmget hset zadd zrange zrem zremrangebyscore xrange xtrim publish subscribe")}
)

// Require returns an error that names the commands which the ACL denies, if the need has any. It makes a call only after
// something was denied, so that a mended ACL works without a restart.
func (c *Conn) Require(ctx context.Context, need Need) error {
	missing := func() []string {
		denied := c.denials.anywhere.Load()
		if denied == nil {
			return nil
		}
		return slices.DeleteFunc(slices.Clone(need.commands), func(command string) bool { return !slices.Contains(*denied, command) })
	}
	if len(missing()) > 0 {
		c.readRights(ctx)
	}
	commands := missing()
	if len(commands) == 0 {
		return nil
	}
	for i, command := range commands {
		commands[i] = "+" + c.formOf(command)
	}
	channels := ""
	if list := strings.Join(commands, " "); strings.Contains(list, "publish") || strings.Contains(list, "subscribe") {
		channels = fmt.Sprintf(", with the channels &%s*", strings.TrimSuffix(c.metaKey(), "meta"))
	}
	return fmt.Errorf("gridrun: the ACL of the user on %s denies what %s needs: allow %s%s", c.target.Name, need.what, strings.Join(commands, " "), channels)
}

func (c *Conn) formOf(command string) string {
	if c.sharded && (command == "publish" || command == "subscribe") {
		return "s" + command
	}
	return command
}

// readRights asks each primary, since each has an ACL of its own. One that does not answer denies what it did before.
func (c *Conn) readRights(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	all := slices.Compact(slices.Sorted(slices.Values(slices.Concat(ToWorkInTurns.commands, ToSend.commands, ToSendNamed.commands, ToListen.commands))))
	args := make([]any, len(all))
	for i, command := range all {
		args[i] = c.formOf(command)
	}
	answers := map[int][]string{}
	primaries, _ := c.Primaries(ctx)
	for _, partitions := range primaries {
		if c.IsDown(partitions[0]) {
			continue
		}
		reply, err := c.send(ctx, checkRightsScript, c.command(partitions[0], checkRightsScript, c.header, args))
		if err != nil {
			continue
		}
		var denied []string
		for _, form := range List(reply) {
			denied = append(denied, all[slices.Index(args, form)])
		}
		for _, partition := range partitions {
			answers[partition] = denied
		}
	}
	c.denials.update(answers)
}

// denials has the commands that the ACLs denied when they were last read.
type denials struct {
	mu          sync.Mutex
	byPartition map[int][]string
	anywhere    atomic.Pointer[[]string] // nil if there are none
}

func (d *denials) update(byPartition map[int][]string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.byPartition == nil {
		d.byPartition = map[int][]string{}
	}
	maps.Copy(d.byPartition, byPartition)
	denied := slices.Concat(slices.Collect(maps.Values(d.byPartition))...)
	if len(denied) == 0 {
		d.anywhere.Store(nil)
	} else {
		d.anywhere.Store(&denied)
	}
}
