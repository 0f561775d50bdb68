package conn_test

import (
	"context"
	"net"
	"slices"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/gridrun-go/gridrun/grid"
	"github.com/gridrun-go/gridrun/internal/conn"
	"github.com/gridrun-go/gridrun/internal/gridtest"
)

// The subtests share a cluster, which is slow to start. The last ones change it.
func TestCluster(t *testing.T) {
	t.Parallel()
	cluster := gridtest.StartCluster(t)
	servers := cluster.Servers()
	slot := func(t *testing.T, c *conn.Conn, p int) int {
		n, err := servers[0].Client().ClusterKeySlot(t.Context(), c.Prefix(p)).Result()
		must(t, err)
		return int(n)
	}

	t.Run("PartitionsSpreadEvenly", func(t *testing.T) {
		for name, count := range map[string]int{"one": 1, "{odd}": 7, "a:{": 16, "most": 1024} {
			c := open(t, cluster.URL(), grid.WithNamespace(name), grid.WithPartitions(count))
			cells, previous := map[int]bool{}, 0
			for p := range count {
				s := slot(t, c, p)
				cells[s*count/16384] = true
				if p > 0 && s*3/16384 == previous*3/16384 {
					t.Errorf("partitions %d and %d of %d share a third of the slots", p-1, p, count)
				}
				previous = s
			}
			if len(cells) != count {
				t.Errorf("%d partitions fall in %d of as many equal ranges", count, len(cells))
			}
		}
	})

	t.Run("SubscribersShareAChannel", func(t *testing.T) { testSharedChannel(t, cluster.URL()) })

	t.Run("PlainURLIsRefused", func(t *testing.T) {
		_, err := grid.Open(t.Context(), servers[0].URL())
		wantFailure(t, err, false, "redis+cluster://"+servers[0].Addr())
	})

	t.Run("OwnClientWorks", func(t *testing.T) {
		client := redis.NewClusterClient(&redis.ClusterOptions{Addrs: cluster.Addrs(), RouteRandomly: true})
		defer client.Close()
		g, err := grid.New(t.Context(), client, grid.WithNamespace("own"))
		must(t, err)
		defer g.Close()
		c := (*conn.Conn)(g)
		wantDelivery(t, c, "a", subscribe(t, c, "a"))
	})

	t.Run("MovingSlotPausesItsPartitionOnly", func(t *testing.T) {
		ctx := t.Context()
		c := open(t, cluster.URL(), grid.WithNamespace("moving"))
		in, w := subscribe(t, c, "a"), c.NewWriter()
		wantWrite(t, w, 0, increment, "n=1")

		from, to, moving := servers[0].Client(), servers[1].Client(), slot(t, c, 0)
		fromID, toID := from.ClusterMyID(ctx).Val(), to.ClusterMyID(ctx).Val()
		must(t, to.Do(ctx, "cluster", "setslot", moving, "importing", fromID).Err())
		must(t, from.Do(ctx, "cluster", "setslot", moving, "migrating", toID).Err())
		brief, cancel := context.WithTimeout(ctx, 200*time.Millisecond)
		defer cancel()
		if reply, err := w.Run(brief, 0, increment); err == nil {
			t.Fatalf("a script ran on a moving slot and gave %q", reply)
		}
		wantWrite(t, w, 2, increment, "n=1")

		host, port, _ := net.SplitHostPort(servers[1].Addr())
		for _, key := range from.ClusterGetKeysInSlot(ctx, moving, 100).Val() {
			must(t, from.Migrate(ctx, host, port, key, 0, time.Minute).Err())
		}
		for _, node := range slices.Concat(servers[1:], servers[:1]) {
			must(t, node.Client().Do(ctx, "cluster", "setslot", moving, "node", toID).Err())
		}
		wantWrite(t, w, 0, increment, "n=2")
		in.awaitConnected(t, 1)
		wantDelivery(t, c, "a", in)
	})

	t.Run("PingNoticesADeadShard", func(t *testing.T) {
		c := open(t, cluster.URL())
		must(t, c.Ping(t.Context()))
		servers[2].Kill()
		if c.Ping(t.Context()) == nil {
			t.Error("Ping succeeded")
		}
	})
}

func TestPrefixesAreStable(t *testing.T) {
	t.Parallel()
	c := open(t, "", grid.WithNamespace("my shop:{eu}"))
	if got, want := c.Prefix(1), "gridrun:my+shop%3A%7Beu%7D:{1.280}:"; got != want {
		t.Errorf("got %s, want %s: changing a prefix strands stored data", got, want)
	}
}
