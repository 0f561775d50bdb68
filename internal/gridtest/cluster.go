package gridtest

import (
	"strings"
	"testing"
)

const (
	clusterShards = 3
	clusterSlots  = 16384
)

// Cluster is a real Redis Cluster of three primaries, each with a third of the slots.
type Cluster struct {
	servers []*Server
}

// StartCluster returns once every node serves its slots and knows the others'. That takes
// two seconds, for which a new primary refuses writes. It skips as [StartRedis] does.
func StartCluster(t testing.TB) *Cluster {
	t.Helper()
	c := &Cluster{}
	for i := range clusterShards {
		s := StartRedis(t, "--cluster-enabled", "yes")
		commands := [][]any{
			{"CLUSTER", "SET-CONFIG-EPOCH", i + 1},
			{"CLUSTER", "ADDSLOTSRANGE", i * clusterSlots / clusterShards, (i+1)*clusterSlots/clusterShards - 1},
		}
		// Introducing every pair spares the wait for gossip.
		for _, peer := range c.servers {
			commands = append(commands, []any{"CLUSTER", "MEET", loopback, peer.port, peer.busPort})
		}
		for _, command := range commands {
			if err := s.client.Do(t.Context(), command...).Err(); err != nil {
				t.Fatalf("%v on %s: %v", command, s.Addr(), err)
			}
		}
		c.servers = append(c.servers, s)
	}
	for _, s := range c.servers {
		Eventually(t, s.Addr()+" to join the cluster", func() bool {
			return strings.Contains(s.client.ClusterInfo(t.Context()).Val(), "cluster_state:ok")
		})
	}
	return c
}

// Servers returns the primaries in the order of their slots.
func (c *Cluster) Servers() []*Server { return c.servers }

// Addrs returns the host and port of each primary.
func (c *Cluster) Addrs() []string {
	addrs := make([]string, len(c.servers))
	for i, s := range c.servers {
		addrs[i] = s.Addr()
	}
	return addrs
}

// URL returns a redis+cluster:// URL that names every primary.
func (c *Cluster) URL() string {
	addrs := c.Addrs()
	return "redis+cluster://" + addrs[0] + "?addr=" + strings.Join(addrs[1:], "&addr=")
}
