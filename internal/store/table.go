package store

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/gridrun-go/gridrun/internal/conn"
)

var routesScript = script("routes")

// Routes returns the newest routes that the store has seen.
func (s *Store) Routes() *Routes { return s.routes.Load() }

// LoadRoutes reads a partition's copy of the routes.
func (s *Store) LoadRoutes(ctx context.Context, partition int) (*Routes, error) {
	routes, _, err := s.runRoutes(ctx, partition)
	return routes, err
}

func (s *Store) runRoutes(ctx context.Context, partition int, args ...any) (routes *Routes, table string, err error) {
	reply, err := s.conn.Run(ctx, partition, routesScript, args...)
	if err != nil {
		return nil, "", err
	}
	routes, table = &Routes{}, conn.String(conn.List(reply)[1])
	if table != "" {
		routes.Version, _ = strconv.ParseInt(conn.String(conn.List(reply)[0]), 10, 64)
		if err := json.Unmarshal([]byte(table), &routes.Table); err != nil {
			return nil, "", fmt.Errorf("gridrun: the stored queues are damaged: %w", err)
		}
	}
	for known := s.routes.Load(); known.Version < routes.Version; known = s.routes.Load() {
		s.routes.CompareAndSwap(known, routes)
	}
	return routes, table, nil
}

// SetQueue registers the queue of that name, or removes it if q is nil.
func (s *Store) SetQueue(ctx context.Context, name string, q *Queue) error {
	return s.changeTable(ctx, func(t *Table) {
		i, found := slices.BinarySearchFunc(t.Queues, name, func(q Queue, name string) int { return cmp.Compare(q.Name, name) })
		switch {
		case q == nil && found:
			t.Queues = slices.Delete(t.Queues, i, i+1)
		case q == nil:
		case !found:
			t.Queues = slices.Insert(t.Queues, i, *q)
		case !t.Queues[i].routesLike(q): // a fleet that registers one queue at every start makes no new version
			t.Queues[i] = *q
		}
	})
}

// changeTable applies change, which must be idempotent. When it returns nil, every partition enforces the result.
func (s *Store) changeTable(ctx context.Context, change func(*Table)) error {
	routes, stored, err := s.runRoutes(ctx, 0)
	for err == nil {
		table := Table{Queues: slices.Clone(routes.Queues), Paused: slices.Clone(routes.Paused), Limits: map[string]Limit{}}
		maps.Copy(table.Limits, routes.Limits)
		change(&table)
		// Numbers and checked strings always encode.
		before, _ := json.Marshal(routes.Table)
		wanted, _ := json.Marshal(table)
		if bytes.Equal(before, wanted) {
			return s.eachPartition(ctx, func(ctx context.Context, partition int) error {
				_, _, err := s.runRoutes(ctx, partition, "copy", routes.Version, stored)
				return err
			})
		}
		routes, stored, err = s.runRoutes(ctx, 0, "change", routes.Version, wanted)
	}
	return err
}

func (q *Queue) routesLike(other *Queue) bool {
	return slices.Equal(q.Patterns, other.Patterns) && maps.Equal(q.Attributes, other.Attributes) && q.MaxBacklog == other.MaxBacklog
}

// SetPaused stops or restarts the claims on a queue.
func (s *Store) SetPaused(ctx context.Context, queue string, paused bool) error {
	return s.changeTable(ctx, func(t *Table) {
		if t.Paused = slices.DeleteFunc(t.Paused, func(name string) bool { return name == queue }); paused {
			t.Paused = append(t.Paused, queue)
			slices.Sort(t.Paused)
		}
	})
}

// IsPaused reports whether a queue is paused.
func (t *Table) IsPaused(queue string) bool { return slices.Contains(t.Paused, queue) }
