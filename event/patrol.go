package event

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/gridrun-go/gridrun/internal/batch"
	"github.com/gridrun-go/gridrun/internal/conn"
)

// A patrol visits a changing set of items again and again, in batches of one partition's items.
type patrol[T comparable] struct {
	visit func(ctx context.Context, partition int, items []T) error

	mu       sync.Mutex
	items    map[int]map[T]bool    // by partition
	visiting map[int]chan struct{} // by partition; closed when the visit under way is over
}

func newPatrol[T comparable](visit func(ctx context.Context, partition int, items []T) error) *patrol[T] {
	return &patrol[T]{visit: visit, items: map[int]map[T]bool{}, visiting: map[int]chan struct{}{}}
}

func (p *patrol[T]) add(partition int, item T) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.items[partition] == nil {
		p.items[partition] = map[T]bool{}
	}
	p.items[partition][item] = true
}

// remove keeps the item out of later visits. One that is under way may still include it.
func (p *patrol[T]) remove(partition int, item T) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.items[partition], item)
}

// awaitVisit returns once the partition's visit under way, if any, is over, or ctx has ended.
func (p *patrol[T]) awaitVisit(ctx context.Context, partition int) {
	p.mu.Lock()
	over := p.visiting[partition]
	p.mu.Unlock()
	if over != nil {
		select {
		case <-over:
		case <-ctx.Done():
		}
	}
}

// A pace is how often a patrol makes its rounds. Many items make it slower, which bounds what they cost Redis.
type pace struct {
	fastest, slowest time.Duration
	items            int // how many may be visited at the fastest
}

func (p pace) interval(items int) time.Duration {
	return max(min(p.fastest*time.Duration(items/p.items), p.slowest), p.fastest)
}

// run visits all items in each round, until ctx ends.
func (p *patrol[T]) run(ctx context.Context, pace pace, outages *conn.Outages) {
	var visits sync.WaitGroup
	defer visits.Wait()
	for items := 0; conn.Sleep(ctx, pace.interval(items)); {
		items = p.startVisits(ctx, &visits, outages)
	}
}

// startVisits gives each partition a goroutine, so that one which is down delays no other. It returns how
// many items there are.
func (p *patrol[T]) startVisits(ctx context.Context, visits *sync.WaitGroup, outages *conn.Outages) (total int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for partition, set := range p.items {
		if total += len(set); p.visiting[partition] != nil {
			continue
		}
		if len(set) == 0 { // a visit would make no call, and pass for one that has worked
			outages.Forget(partition)
			continue
		}
		items, over := slices.Collect(maps.Keys(set)), make(chan struct{})
		p.visiting[partition] = over
		visits.Go(func() {
			var err error
			for chunk := range slices.Chunk(items, batch.MaxItems) {
				if err = p.visit(ctx, partition, chunk); err != nil {
					break
				}
			}
			outages.Observe(partition, err)
			p.mu.Lock()
			defer p.mu.Unlock()
			delete(p.visiting, partition)
			close(over)
		})
	}
	return total
}
