package store

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/gridrun-go/gridrun/internal/batch"
	"github.com/gridrun-go/gridrun/internal/work"
)

var (
	permitsScript       = script("permits")
	updatePermitsScript = script("update_permits")
)

// Limit bounds the runs of a task type across the fleet. A field that is 0 bounds nothing.
type Limit struct {
	Concurrency int         `json:"concurrency,omitempty"`
	Rate        int         `json:"rate,omitempty"`
	Per         work.Millis `json:"per,omitempty"`
	Burst       int         `json:"burst,omitempty"`
}

// gap returns the microseconds between two starts, rounded up.
func (l Limit) gap() int64 {
	if l.Rate == 0 {
		return 0
	}
	return (int64(l.Per)*1000 + int64(l.Rate) - 1) / int64(l.Rate)
}

// SetLimit sets a task type's limit. The zero Limit removes it.
func (s *Store) SetLimit(ctx context.Context, taskType string, limit Limit) error {
	return s.changeTable(ctx, func(t *Table) {
		if t.Limits[taskType] = limit; limit == (Limit{}) {
			delete(t.Limits, taskType)
		}
	})
}

// Grant is leave to start some runs of a limited type.
type Grant struct {
	Type    string
	Runs    int
	Permits []string      // one for each run, if the type's concurrency is capped
	Wait    time.Duration // before asking again, if Runs is 0
	limit   Limit
}

// AskPermits asks for leave to start up to most runs. Permits lapse after life unless they are renewed.
func (s *Store) AskPermits(ctx context.Context, taskType string, limit Limit, most int, life time.Duration) (*Grant, error) {
	token := work.RandomName()
	reply, err := s.writeOnce(ctx, s.PartitionOf(taskType), permitsScript, escape(taskType), token,
		min(most, batch.MaxItems), life.Milliseconds(), limit.Concurrency, limit.gap(), limit.Burst)
	if err != nil {
		return nil, err
	}
	g := &Grant{Type: taskType, limit: limit}
	var wait work.Millis
	if _, err := fmt.Sscan(reply, &g.Runs, &wait); err != nil {
		return nil, fmt.Errorf("gridrun: cannot read the grant %q: %w", reply, err)
	}
	g.Wait = wait.Duration()
	for n := 1; n <= g.Runs && limit.Concurrency > 0; n++ {
		g.Permits = append(g.Permits, token+" "+strconv.Itoa(n))
	}
	return g, nil
}

// RenewPermits extends those of the permits that have not been given back.
func (s *Store) RenewPermits(ctx context.Context, taskType string, permits []string, life time.Duration) error {
	return s.updatePermits(ctx, taskType, permits, life, 0)
}

func (s *Store) updatePermits(ctx context.Context, taskType string, permits []string, life time.Duration, unusedMicros int64) error {
	args := []any{escape(taskType), life.Milliseconds(), unusedMicros}
	for _, permit := range permits {
		args = append(args, permit)
	}
	_, err := s.writeOnce(ctx, s.PartitionOf(taskType), updatePermitsScript, args...)
	return err
}

// permitUpdate gives back a permit, unused rate, or both.
type permitUpdate struct {
	taskType, permit string
	unusedMicros     int64
}

func (u *permitUpdate) Size() int { return len(u.permit) }

// ReturnPermit gives back the permit of a run that has ended. It does not wait.
func (s *Store) ReturnPermit(taskType, permit string) {
	s.permitUpdates.Add(&permitUpdate{taskType: taskType, permit: permit})
}

// ReturnUnused gives back all of a grant but its first runs. It does not wait.
func (s *Store) ReturnUnused(g *Grant, used int) {
	for n := used; n < g.Runs; n++ {
		u := &permitUpdate{taskType: g.Type, unusedMicros: g.limit.gap()}
		if g.Permits != nil {
			u.permit = g.Permits[n]
		}
		s.permitUpdates.Add(u)
	}
}

// sendPermitUpdates outlasts the store, so that a worker that stops does not leave its share to lapse.
func (s *Store) sendPermitUpdates(updates []*permitUpdate) {
	permits, unused := map[string][]string{}, map[string]int64{}
	for _, u := range updates {
		if unused[u.taskType] += u.unusedMicros; u.permit != "" {
			permits[u.taskType] = append(permits[u.taskType], u.permit)
		}
	}
	for taskType, micros := range unused {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(s.ctx), time.Second)
		_ = s.updatePermits(ctx, taskType, permits[taskType], 0, micros) // failing that, they lapse
		cancel()
	}
}
