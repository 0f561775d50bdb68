package conn

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
)

const oldestRedis = 7

// checkServer refuses a server that gridrun cannot work on, and notes what kind it is.
// It asks with HELLO, which no ACL can forbid, and does not retry.
func (c *Conn) checkServer(ctx context.Context) error {
	name := c.target.Name
	node, err := c.primary(ctx, c.metaKey())
	if err != nil {
		if strings.Contains(err.Error(), "cluster support disabled") {
			return fmt.Errorf("gridrun: %s is not a Cluster node: use a redis:// URL or a redis.Client", name)
		}
		return c.explain(ctx, err, false)
	}

	hello := redis.NewMapStringInterfaceCmd(ctx, "hello", node.Options().Protocol)
	if err := node.Process(ctx, sentOnce{hello}); err != nil {
		if redis.HasErrorPrefix(err, "unknown command") {
			return fmt.Errorf("gridrun: %s does not know HELLO, so it is older than Redis %d.0: upgrade it", name, oldestRedis)
		}
		return c.explain(ctx, err, false)
	}
	about := hello.Val()
	version := fmt.Sprint(about["version"])
	majorText, _, _ := strings.Cut(version, ".")
	major, _ := strconv.Atoi(majorText)

	switch {
	case about["mode"] == "sentinel":
		return fmt.Errorf("gridrun: %s is a Sentinel: use a redis+sentinel:// URL with master_name, or redis.NewFailoverClient", name)
	case about["mode"] == "cluster" && c.cluster == nil:
		return fmt.Errorf("gridrun: %s is a Cluster node: use the URL %s or a redis.ClusterClient", name, clusterURL(node.Options()))
	case about["role"] == "replica" && c.cluster == nil:
		return fmt.Errorf("gridrun: %s is a replica, which takes no writes: connect to its primary", name)
	case major < oldestRedis:
		return fmt.Errorf("gridrun: %s has version %q, but %d.0 or newer is needed: upgrade it", name, version, oldestRedis)
	}

	if err := c.checkReplicaTimeout(node.Options()); err != nil {
		return err
	}
	c.sharded = about["mode"] == "cluster"
	if db := node.Options().DB; db != 0 {
		c.channelSuffix = "@" + strconv.Itoa(db)
	}
	return nil
}

func clusterURL(node *redis.Options) string {
	if node.TLSConfig != nil {
		return "rediss+cluster://" + node.Addr
	}
	return "redis+cluster://" + node.Addr
}

// primary returns the client of the server that owns key.
func (c *Conn) primary(ctx context.Context, key string) (*redis.Client, error) {
	if c.cluster != nil {
		return c.cluster.MasterForKey(ctx, key)
	}
	return c.client.(*redis.Client), nil
}

// reloadSlots makes a cluster client look up, in the background, which node owns which slot.
func (c *Conn) reloadSlots() {
	if c.cluster != nil {
		c.cluster.ReloadState(c.ctx)
	}
}

// Primaries returns a client of each server that holds partitions, with those partitions.
func (c *Conn) Primaries(ctx context.Context) (map[*redis.Client][]int, error) {
	primaries := map[*redis.Client][]int{}
	for p := range c.partitions {
		node, err := c.primary(ctx, c.Prefix(p))
		if err != nil {
			return nil, c.explain(ctx, err, false)
		}
		primaries[node] = append(primaries[node], p)
	}
	return primaries, nil
}

// warnOfEviction is silent about whatever it cannot find out, as where a hosted Redis hides its settings.
func (c *Conn) warnOfEviction(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	primaries, _ := c.Primaries(ctx)
	for node := range primaries {
		memory := node.InfoMap(ctx, "memory").Val()["Memory"]
		if policy := memory["maxmemory_policy"]; policy != "" && policy != "noeviction" && memory["maxmemory"] != "0" {
			c.cfg.Logger.Warn("gridrun: Redis may evict gridrun's keys when it is full, which loses work: set maxmemory-policy to noeviction",
				"server", c.target.Name, "policy", policy)
			return
		}
	}
}
