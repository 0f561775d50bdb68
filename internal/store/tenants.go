package store

import (
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/gridrun-go/gridrun/internal/conn"
	"github.com/gridrun-go/gridrun/internal/format"
)

// Weights hold within a partition, and workers give each partition the same share. So a tenant gets its due only if its
// backlog is spread evenly. Spreading costs batching, and begins when there is a backlog.
const (
	// spreadFrom is the size from which one call's tasks of tenants are a backlog in themselves.
	spreadFrom = 16
	// spreadAllFrom is the same for tasks with no tenant, where the namespace may have tenants.
	spreadAllFrom = 128
	// crowdedFor is how long submits are spread after a partition has said that a tenant has a backlog there.
	crowdedFor = time.Second
)

// A dealer deals the tasks of one call to the partitions, each tenant's in turn.
type dealer struct {
	store *Store
	next  map[string]int // by tenant
}

// deal returns a partition that is not down, unless all are.
func (d *dealer) deal(tenant string) int {
	partition, known := d.next[tenant]
	count := len(d.store.partitions)
	if !known {
		partition = rand.N(count)
	}
	for tried := 1; tried < count && d.store.conn.IsDown(partition); tried++ {
		partition = (partition + 1) % count
	}
	if d.next == nil {
		d.next = map[string]int{}
	}
	d.next[tenant] = (partition + 1) % count
	return partition
}

func (s *Store) isCrowded() bool {
	crowdedAt := s.crowdedAt.Load()
	return crowdedAt != 0 && time.Since(time.Unix(0, crowdedAt)) < crowdedFor
}

// spreads reports whether a submission of a call of that size is to be dealt. One that comes alone joins a batch
// with others, and the batches are spread instead.
func (s *Store) spreads(sub *Submission, size int) bool {
	return sub.Token == "" && size > 1 && (s.isCrowded() ||
		sub.hasTenant() && size >= spreadFrom || size >= spreadAllFrom && s.conn.KnownFormat() >= format.Raised)
}

func (sub *Submission) hasTenant() bool { return sub.Options.Tenant != "" }

// A Want is tasks whose turn has come in a claim, but whose tenant has a limit. The tenant is held in that lane until
// a second claim brings its TenantGrant.
type Want struct {
	Lane   format.Lane
	Tenant format.Tenant
	Count  int
	// As stored, for the tenant and for every tenant.
	OwnSettings, CommonSettings string
}

// A TenantGrant answers a Want.
type TenantGrant struct {
	Lane   format.Lane
	Tenant format.Tenant
	Runs   int
	Wait   time.Duration // for which the tenant stays held, unless a permit is freed
}

func encodeGrants(grants []TenantGrant) (text []byte) {
	for _, g := range grants {
		text = fmt.Appendf(text, "%s%s %d %d\n", g.Lane, g.Tenant, g.Runs, format.MillisOf(g.Wait))
	}
	return text
}

func parseWants(reply any) (wants []Want) {
	for _, fields := range conn.List(reply) {
		f := conn.List(fields)
		lane, _ := format.ParseLane(conn.String(f[0])) // the claim named it
		wants = append(wants, Want{lane, format.Tenant(conn.String(f[1])), int(conn.Int(f[2])), conn.String(f[3]), conn.String(f[4])})
	}
	return wants
}
