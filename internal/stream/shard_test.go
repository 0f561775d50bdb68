package stream

import (
	"fmt"
	"slices"
	"testing"
)

// A change here would split the events of a key between two shards of a stored queue.
func TestShardOfIsPinned(t *testing.T) {
	t.Parallel()
	q := &Queue{Definition: Definition{Lanes: 1024}}
	for key, want := range map[string]int{"": 0, "a": 1001, "account-9": 53, "{x}:y": 873, "счёт": 104} {
		if got := q.ShardOf(key); got != want {
			t.Errorf("ShardOf(%q) = %d, want %d", key, got, want)
		}
	}
}

func TestShardOfSpreadsSimilarKeysEvenly(t *testing.T) {
	t.Parallel()
	const each = 1000
	for _, shards := range []int{2, 3, 16, 64} {
		q := &Queue{Definition: Definition{Lanes: shards}}
		for _, pattern := range []string{"%d", "account-%d", "%08x:orders", "%d000"} {
			counts := make([]int, shards)
			for i := range shards * each {
				counts[q.ShardOf(fmt.Sprintf(pattern, i))]++
			}
			if slices.Min(counts) < each*85/100 || slices.Max(counts) > each*115/100 {
				t.Errorf("keys like %q fall on %d shards as %v", pattern, shards, counts)
			}
		}
	}
}
