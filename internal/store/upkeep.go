package store

import (
	"context"
	"strconv"
	"time"

	"github.com/gridrun-go/gridrun/internal/conn"
	"github.com/gridrun-go/gridrun/internal/work"
)

var upkeepScript = script("upkeep")

// Survey is what upkeep found in a partition.
type Survey struct {
	Ready []Lane
	// Next is how long until more upkeep is due, or negative if none is planned.
	Next          time.Duration
	RoutesVersion int64
}

// Hook asks for a notice of each final failure of a queue's tasks that fit a pattern.
type Hook struct{ Queue, Pattern string }

// Upkeep recovers expired leases, fires due timers and deadlines, and removes expired submissions,
// a bounded number of each. It first renews the caller's hooks.
func (s *Store) Upkeep(ctx context.Context, partition int, hooks ...Hook) (Survey, error) {
	args := make([]any, len(hooks))
	for i, hook := range hooks {
		args[i] = escape(hook.Queue) + ":" + escape(hook.Pattern)
	}
	reply, err := s.conn.Run(ctx, partition, upkeepScript, args...)
	if err != nil {
		return Survey{}, err
	}
	list := conn.List(reply)
	s.logNotes(conn.String(list[0]))
	survey := Survey{Next: work.Millis(conn.Int(list[1])).Duration()}
	survey.RoutesVersion, _ = strconv.ParseInt(conn.String(list[3]), 10, 64)
	for pairs := conn.List(list[2]); len(pairs) >= 2; pairs = pairs[2:] {
		if lane, err := parseLane(conn.String(pairs[0])); err == nil {
			survey.Ready = append(survey.Ready, lane)
		}
	}
	return survey, nil
}
