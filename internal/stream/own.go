package stream

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"time"

	"github.com/gridrun-go/gridrun/internal/conn"
)

var (
	ownScript     = script("own")
	membersScript = script("members")
	fetchScript   = script("fetch")
	giveUpScript  = script("give_up")
)

// ErrNotOwner means that a listener's lease on a shard is over.
var ErrNotOwner = errors.New("gridrun: the unacknowledged events will be delivered again, because their partition has moved or the listener has failed")

// Heartbeat lists a listener for the next while, or takes it off the list if that is 0. It returns
// the live listeners, by name.
func (q *Queue) Heartbeat(ctx context.Context, listener string, while time.Duration) ([]string, error) {
	reply, err := q.conn.Run(ctx, q.home(), membersScript, q.escaped, "", listener, while.Milliseconds())
	var members []string
	for _, member := range conn.List(reply) {
		members = append(members, conn.String(member))
	}
	slices.Sort(members)
	return members, err
}

// Ownership is something done to the lease on a queue's shards in one partition.
type Ownership string

// The actions, as in own.lua.
const (
	Take    Ownership = "take"
	Renew   Ownership = "renew"
	Release Ownership = "release"
)

// Own returns 0 if the action applied, and otherwise how long the present owner's lease has left.
func (q *Queue) Own(ctx context.Context, partition int, action Ownership, token string, lease time.Duration) (time.Duration, error) {
	reply, err := q.conn.Run(ctx, partition, ownScript, q.escaped, "", string(action), token, lease.Milliseconds())
	return time.Duration(conn.Int(reply)) * time.Millisecond, err
}

// Cursor is an owner's place in a shard.
type Cursor struct {
	Shard int
	Token string
	Acked uint64 // events up to here are removed
}

// Page is what a fetch has read.
type Page struct {
	Entries    []Entry
	SeenBefore uint64 // the highest position that had been fetched by anyone
	Held, More bool
}

// Fetch removes the acknowledged events, and reads up to count of those after a position.
func (q *Queue) Fetch(ctx context.Context, c Cursor, after uint64, count int) (Page, error) {
	return q.fetch(ctx, c, after, count, "")
}

// Leave removes the acknowledged events, and says that none after seen has reached a listener.
func (q *Queue) Leave(ctx context.Context, c Cursor, seen uint64) error {
	_, err := q.fetch(ctx, c, 0, 0, strconv.FormatUint(seen, 10))
	return err
}

func (q *Queue) fetch(ctx context.Context, c Cursor, after uint64, count int, seen string) (Page, error) {
	reply, err := q.run(ctx, c.Shard, fetchScript, c.Token, c.Acked, after, count, seen)
	if err := fenced(reply, err); err != nil {
		return Page{}, err
	}
	list := conn.List(reply)
	page := Page{SeenBefore: uint64(conn.Int(list[0])), Held: conn.Int(list[1]) == 1, More: conn.Int(list[2]) == 1}
	page.Entries = make([]Entry, 0, len(list)/2)
	for pair := range slices.Chunk(list[3:], 2) {
		page.Entries = append(page.Entries, parseEntry(conn.String(pair[0]), conn.String(pair[1])))
	}
	return page, nil
}

// Bury moves one event to the dead letters.
func (q *Queue) Bury(ctx context.Context, c Cursor, position uint64, cause string) error {
	return fenced(q.run(ctx, c.Shard, giveUpScript, c.Token, "bury", position, cause))
}

// Hold stops a shard, because of one event, until it is resumed.
func (q *Queue) Hold(ctx context.Context, c Cursor, position uint64, cause string) error {
	return fenced(q.run(ctx, c.Shard, giveUpScript, c.Token, "hold", position, cause))
}

func fenced(reply any, err error) error {
	if reply == nil && err == nil {
		return ErrNotOwner
	}
	return err
}
