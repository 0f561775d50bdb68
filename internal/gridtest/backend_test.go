package gridtest_test

import (
	"slices"
	"testing"

	"github.com/gridrun-go/gridrun/grid"
	"github.com/gridrun-go/gridrun/internal/conn"
	"github.com/gridrun-go/gridrun/internal/gridtest"
)

func TestKeysListsOneNamespaceInEveryPartition(t *testing.T) {
	t.Parallel()
	check := func(t *testing.T, g *grid.Grid) {
		t.Helper()
		c := (*conn.Conn)(g)
		want := gridtest.Keys(t, g)
		must(t, c.Client().Set(t.Context(), "foreign", 1, 0).Err())
		for p := range c.Partitions() {
			want = append(want, c.Prefix(p)+"probe")
			must(t, c.Client().Set(t.Context(), c.Prefix(p)+"probe", 1, 0).Err())
		}
		slices.Sort(want)
		if got := gridtest.Keys(t, g); !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	gridtest.Each(t, func(t *testing.T, b *gridtest.Backend) { check(t, b.Open(grid.WithNamespace("{a}*"))) })
	t.Run("cluster", func(t *testing.T) {
		t.Parallel()
		check(t, gridtest.Open(t, gridtest.StartCluster(t).URL()))
	})
}
