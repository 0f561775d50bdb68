package store

import (
	"context"
	"time"

	"github.com/gridrun-go/gridrun/internal/work"
)

var upkeepScript = script("upkeep")

// Survey is what upkeep found in a partition.
type Survey struct {
	Ready []Lane
	// Next is how long until more upkeep is due, or negative if none is planned.
	Next time.Duration
}

// Upkeep recovers expired leases, fires due timers and deadlines, and removes expired submissions,
// a bounded number of each.
func (s *Store) Upkeep(ctx context.Context, partition int) (Survey, error) {
	reply, err := s.conn.Run(ctx, partition, upkeepScript)
	if err != nil {
		return Survey{}, err
	}
	list := asList(reply)
	s.logNotes(asString(list[0]))
	survey := Survey{Next: work.Millis(asInt(list[1])).Duration()}
	for pairs := asList(list[2]); len(pairs) >= 2; pairs = pairs[2:] {
		if lane, err := parseLane(asString(pairs[0])); err == nil {
			survey.Ready = append(survey.Ready, lane)
		}
	}
	return survey, nil
}
