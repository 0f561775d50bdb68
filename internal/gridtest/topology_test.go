package gridtest_test

import (
	"slices"
	"testing"

	"github.com/gridrun-go/gridrun/internal/gridtest"
)

func TestKilledClusterPrimaryRejoinsAsAReplica(t *testing.T) {
	t.Parallel()
	c := gridtest.StartReplicatedCluster(t)
	old := c.Primaries()[0]
	old.Kill()
	gridtest.Eventually(t, "a failover", func() bool { return len(c.Primaries()) == 3 })
	old.Restart()
	c.AwaitHealthy()
	if !slices.Contains(c.Replicas(), old) {
		t.Error("the old primary is not among the replicas")
	}
}

func TestKilledSentinelPrimaryRejoinsAsAReplica(t *testing.T) {
	t.Parallel()
	s := gridtest.StartSentinel(t)
	old := s.Primary()
	old.Kill()
	gridtest.Eventually(t, "a failover", func() bool { return s.Primary() != old })
	old.Restart()
	s.AwaitHealthy()
	if !old.Follows(s.Primary()) {
		t.Error("the old primary does not follow the new one")
	}
}
