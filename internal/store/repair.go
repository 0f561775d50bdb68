package store

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/gridrun-go/gridrun/internal/batch"
)

var repairScript = script("repair")

// Repair applies an action of repair.lua to one submission, and reports whether it applies to its state.
func (s *Store) Repair(ctx context.Context, action, id string) (applied bool, err error) {
	answer, err := s.writeOnce(ctx, s.PartitionOf(id), repairScript, action, escape(id), "")
	if answer == "-" {
		return false, NotFound(id)
	}
	return answer == "+", withID(err, id)
}

// RepairAll applies an action to the submissions that match, and returns to how many, also with an
// error. It leaves alone one that was submitted since it began, or has ceased to match.
func (s *Store) RepairAll(ctx context.Context, action string, filter Filter) (int, error) {
	partitions, err := s.partitionsWith(ctx, filter)
	if err != nil {
		return 0, err
	}
	states := filter.states()
	// Ending a key's head frees the next task, which a filter without blocked ones did not mean.
	sparesFreed := strings.IndexByte(states, stateBlocked) < 0
	var applied atomic.Int64
	err = s.eachPartition(ctx, func(ctx context.Context, partition int) error {
		if !slices.Contains(partitions, partition) {
			return nil
		}
		var began int64
		for cursor := "0"; ; {
			page, err := s.browse(ctx, partition, false, "scan", cursor)
			if err != nil {
				return err
			}
			if began == 0 {
				began = page.micros
				time.Sleep(time.Millisecond) // so that whatever this frees has a later time
			}
			matches := slices.DeleteFunc(page.listed, func(l Listed) bool {
				return !filter.matches(l.Record) || l.Born > began || sparesFreed && l.Key != "" && int64(l.since)*1000 > began
			})
			for chunk := range slices.Chunk(matches, batch.MaxItems) {
				args := []any{action}
				for _, l := range chunk {
					args = append(args, escape(l.ID), states+strconv.FormatInt(l.Born, 10))
				}
				answers, err := s.writeOnce(ctx, partition, repairScript, args...)
				if applied.Add(int64(strings.Count(answers, "+"))); err != nil {
					return err
				}
			}
			if cursor = page.next; cursor == "0" {
				return nil
			}
		}
	})
	return int(applied.Load()), err
}
