package store

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/gridrun-go/gridrun/internal/conn"
	"github.com/gridrun-go/gridrun/internal/work"
)

var (
	routesScript  = script("routes")
	rerouteScript = script("reroute")
)

// Queue is a registered queue.
type Queue struct {
	Name       string            `json:"name"`
	Patterns   []string          `json:"patterns"`
	Attributes map[string]string `json:"attributes,omitempty"`
	MaxBacklog int               `json:"max_backlog,omitempty"`
	Host       string            `json:"host"` // that registered it
}

// Routes is one version of the registered queues. Every partition has a copy, and refuses a submit
// that was routed by an older one, so sessions need not ask before they submit.
type Routes struct {
	Version int64
	Queues  []Queue

	byType sync.Map // of *typeRoutes
}

// typeRoutes is the queues that fit one task type, best first.
type typeRoutes struct {
	candidates []candidate
	turns      sync.Map // by the first of the queues that tie, an *atomic.Uint32
}

type candidate struct {
	*Queue
	rank int
}

// maxAttributes is more than fit in a queue's limit, so a pattern's rank outweighs any number of them.
const maxAttributes = 1 << 13

func (r *Routes) forType(taskType string) *typeRoutes {
	if known, ok := r.byType.Load(taskType); ok {
		return known.(*typeRoutes)
	}
	found := &typeRoutes{}
	for i, q := range r.Queues {
		best := -1
		for _, pattern := range q.Patterns {
			if work.Match(pattern, taskType) {
				best = max(best, work.Specificity(pattern))
			}
		}
		if best >= 0 {
			found.candidates = append(found.candidates, candidate{&r.Queues[i], best*maxAttributes + len(q.Attributes)})
		}
	}
	slices.SortStableFunc(found.candidates, func(a, b candidate) int { return cmp.Compare(b.rank, a.rank) })
	known, _ := r.byType.LoadOrStore(taskType, found)
	return known.(*typeRoutes)
}

// route returns the queue for a task, or "" for the grid.
func (r *Routes) route(taskType string, attributes map[string]string) string {
	if len(r.Queues) == 0 {
		return ""
	}
	routes := r.forType(taskType)
	var tied []candidate
	for _, c := range routes.candidates {
		if (len(tied) == 0 || c.rank == tied[0].rank) && c.accepts(attributes) {
			tied = append(tied, c)
		}
	}
	switch len(tied) {
	case 0:
		return ""
	case 1:
		return tied[0].Name
	}
	turn, _ := routes.turns.LoadOrStore(tied[0].Name, new(atomic.Uint32))
	return tied[turn.(*atomic.Uint32).Add(1)%uint32(len(tied))].Name
}

func (q *Queue) accepts(attributes map[string]string) bool {
	for name, want := range q.Attributes {
		if got, ok := attributes[name]; !ok || got != want {
			return false
		}
	}
	return true
}

// Find returns the queue of that name, or nil.
func (r *Routes) Find(name string) *Queue {
	if i := slices.IndexFunc(r.Queues, func(q Queue) bool { return q.Name == name }); i >= 0 {
		return &r.Queues[i]
	}
	return nil
}

func (r *Routes) epoch() string {
	if r.Version == 0 {
		return ""
	}
	return strconv.FormatInt(r.Version, 36)
}

// MayOwe reports whether a lane holds tasks that were left to the grid before these routes, and that
// one of the queues might now take.
func (r *Routes) MayOwe(lane Lane, queues map[string]int) bool {
	routedBy, _ := strconv.ParseInt(lane.Epoch, 36, 64) // none is version 0
	return lane.Queue == "" && lane.Role == RoleTask && routedBy < r.Version &&
		slices.ContainsFunc(r.forType(lane.Type).candidates, func(c candidate) bool { return queues[c.Name] > 0 })
}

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
		if err := json.Unmarshal([]byte(table), &routes.Queues); err != nil {
			return nil, "", fmt.Errorf("gridrun: the stored queues are damaged: %w", err)
		}
	}
	for known := s.routes.Load(); known.Version < routes.Version; known = s.routes.Load() {
		s.routes.CompareAndSwap(known, routes)
	}
	return routes, table, nil
}

// SetQueue registers the queue of that name, or removes it if q is nil. When it returns nil, every
// partition enforces the change.
func (s *Store) SetQueue(ctx context.Context, name string, q *Queue) error {
	routes, table, err := s.runRoutes(ctx, 0)
	for err == nil {
		queues := slices.DeleteFunc(append([]Queue{}, routes.Queues...), func(q Queue) bool { return q.Name == name })
		if q != nil {
			queues = append(queues, *q)
		}
		slices.SortFunc(queues, func(a, b Queue) int { return cmp.Compare(a.Name, b.Name) })
		// A fleet that registers the same queue at every start makes no new version.
		if old := routes.Find(name); old == nil && q == nil || old != nil && q != nil && old.routesLike(q) {
			return s.eachPartition(ctx, func(ctx context.Context, partition int) error {
				_, _, err := s.runRoutes(ctx, partition, "copy", routes.Version, table)
				return err
			})
		}
		wanted, _ := json.Marshal(queues) // numbers and checked strings always encode
		routes, table, err = s.runRoutes(ctx, 0, "change", routes.Version, wanted)
	}
	return err
}

func (q *Queue) routesLike(other *Queue) bool {
	return slices.Equal(q.Patterns, other.Patterns) && maps.Equal(q.Attributes, other.Attributes) && q.MaxBacklog == other.MaxBacklog
}

// Reroute routes a batch of a lane's ready tasks again, and reports whether there were any.
func (s *Store) Reroute(ctx context.Context, partition int, lane Lane, routes *Routes) (moved bool, err error) {
	type target struct {
		Rank       int               `json:"rank"`
		Lane       string            `json:"lane"`
		Attributes map[string]string `json:"attributes,omitempty"`
	}
	targets := []target{}
	for _, c := range routes.forType(lane.Type).candidates {
		queued := lane
		queued.Queue, queued.Epoch = c.Name, ""
		targets = append(targets, target{c.rank, queued.String(), c.Attributes})
	}
	fallback := lane
	fallback.Epoch = routes.epoch()
	list, _ := json.Marshal(targets) // numbers and checked strings always encode
	reply, err := s.conn.Run(ctx, partition, rerouteScript, lane.String(), fallback.String(), list, routes.Version)
	return conn.Int(reply) > 0, err
}
