package inspect

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/gridrun-go/gridrun/internal/conn"
	"github.com/gridrun-go/gridrun/internal/format"
	"github.com/gridrun-go/gridrun/internal/tenants"
)

var (
	scanTenantsScript = scripts.MustLink("scan_tenants")
	readTenantsScript = scripts.MustLink("read_tenants")
)

// Tenant is what all partitions have of one tenant.
type Tenant struct {
	Tenant format.Tenant
	tenants.Settings
	Backlog, Ready int
	OldestAge      time.Duration
	Throttles      map[string]time.Time // their ends, by task type

	readySince format.Millis
}

// Tenants describes the given tenants, whether or not anything is stored of them.
func (in *Reader) Tenants(ctx context.Context, which []format.Tenant) ([]Tenant, error) {
	found := make([]Tenant, len(which))
	const chunkSize = 100 // each is looked for in every ready lane
	var now format.Millis
	named := 0
	for from := 0; from < len(which); from += chunkSize {
		to := min(from+chunkSize, len(which))
		var err error
		if now, named, err = in.readTenants(ctx, which[from:to], found[from:to]); err != nil {
			return nil, err
		}
	}
	if i := slices.Index(which, format.NoTenant); i >= 0 {
		counts, err := in.store.Counts(ctx)
		if err != nil {
			return nil, err
		}
		all := 0
		for _, c := range counts {
			if c.IsBacklog() && c.Stored != format.Executing {
				all += c.N
			}
		}
		found[i].Backlog = max(all-named, 0) // the two were not read at one moment
		found[i].Ready = min(found[i].Ready, found[i].Backlog)
	}
	return found, in.scanShared(ctx, "throttles", func(member, score string) {
		taskType, tenant := format.CutTenant(member)
		ends, _ := strconv.ParseInt(score, 10, 64) // a script wrote it
		if i := slices.Index(which, tenant); i >= 0 && format.Millis(ends) > now {
			found[i].Throttles[format.Unescape(taskType)] = format.Millis(ends).Time()
		}
	})
}

// readTenants fills found with what all partitions have. It also returns the time, and the backlog of all named tenants.
func (in *Reader) readTenants(ctx context.Context, which []format.Tenant, found []Tenant) (now format.Millis, named int, err error) {
	args := make([]any, len(which))
	for i, tenant := range which {
		args[i], found[i] = string(tenant), Tenant{Tenant: tenant, Throttles: map[string]time.Time{}}
	}
	var mu sync.Mutex
	settingsFrom := math.MaxInt // the first partition's are the newest
	err = in.conn.EachPartition(ctx, func(ctx context.Context, partition int) error {
		reply, err := in.conn.Run(ctx, partition, readTenantsScript, args...)
		if err != nil {
			return err
		}
		mu.Lock()
		defer mu.Unlock()
		list := conn.List(reply)
		now, named, settingsFrom = format.Millis(conn.Int(list[0])), named+int(conn.Int(list[1])), min(settingsFrom, partition)
		for i, fields := range conn.List(list[2]) {
			t, f := &found[i], conn.List(fields)
			t.Backlog, t.Ready = t.Backlog+int(conn.Int(f[0])), t.Ready+int(conn.Int(f[1]))
			if since := format.Millis(conn.Int(f[2])); since > 0 && (t.readySince == 0 || since < t.readySince) {
				t.readySince, t.OldestAge = since, max(now-since, 0).Duration()
			}
			if settingsFrom == partition {
				t.Settings = tenants.ParseSettings(conn.String(f[3]))
			}
		}
		return nil
	})
	return now, named, err
}

// PausedTenants returns the tenants that are paused.
func (in *Reader) PausedTenants(ctx context.Context) (paused []format.Tenant, err error) {
	err = in.scanShared(ctx, "tenant-settings", func(tenant, settings string) {
		if tenants.ParseSettings(settings).Paused {
			paused = append(paused, format.Tenant(tenant))
		}
	})
	return paused, err
}

// A RankedTenant is a tenant's place in a listing. The lowest rank comes first.
type RankedTenant struct {
	Rank   int64         `json:"r"`
	Tenant format.Tenant `json:"t"`
}

// Compare orders a listing.
func (r RankedTenant) Compare(other RankedTenant) int {
	return cmp.Or(cmp.Compare(r.Rank, other.Rank), cmp.Compare(r.Tenant, other.Tenant))
}

// RankTenants returns all tenants that have a backlog or settings, the largest backlog or the oldest ready
// task first. Tasks with no tenant are among them if there are any others.
func (in *Reader) RankTenants(ctx context.Context, byAge bool) ([]RankedTenant, error) {
	backlogs, err := in.tenantBacklogs(ctx)
	if err != nil || len(backlogs) == 0 {
		return nil, err
	}
	none, err := in.Tenants(ctx, []format.Tenant{format.NoTenant})
	if err != nil {
		return nil, err
	}
	if none[0].Backlog > 0 {
		backlogs[format.NoTenant] = int64(none[0].Backlog)
	}
	since := map[format.Tenant]int64{format.NoTenant: int64(none[0].readySince)}
	if byAge {
		err := in.scanLanes(ctx, "ages", func(tenant format.Tenant, at int64) { since[tenant] = min(at, cmp.Or(since[tenant], at)) })
		if err != nil {
			return nil, err
		}
	}
	ranked := make([]RankedTenant, 0, len(backlogs))
	for tenant, backlog := range backlogs {
		rank := -backlog
		if byAge {
			rank = cmp.Or(since[tenant], math.MaxInt64)
		}
		ranked = append(ranked, RankedTenant{rank, tenant})
	}
	slices.SortFunc(ranked, RankedTenant.Compare)
	return ranked, nil
}

// tenantBacklogs has an entry of 0 for a tenant with only settings.
func (in *Reader) tenantBacklogs(ctx context.Context) (map[format.Tenant]int64, error) {
	backlogs := map[format.Tenant]int64{}
	if err := in.scanShared(ctx, "tenant-settings", func(tenant, _ string) { backlogs[format.Tenant(tenant)] = 0 }); err != nil {
		return nil, err
	}
	var mu sync.Mutex
	err := in.conn.EachPartition(ctx, func(ctx context.Context, partition int) error {
		counts, err := in.scanTenants(ctx, partition, "tenants")
		mu.Lock()
		defer mu.Unlock()
		for tenant, count := range counts {
			n, _ := strconv.ParseInt(count, 10, 64) // a script wrote it
			backlogs[format.Tenant(tenant)] += n
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	delete(backlogs, format.EachTenant)
	return backlogs, in.scanLanes(ctx, "sizes", func(tenant format.Tenant, size int64) { backlogs[tenant] += size })
}

// scanLanes visits what scan_tenants.lua says of each named tenant in each ready lane, unless that is 0.
func (in *Reader) scanLanes(ctx context.Context, what string, visit func(format.Tenant, int64)) error {
	counts, err := in.store.Counts(ctx)
	for _, c := range counts {
		if err != nil || c.Stored != format.Ready {
			continue
		}
		var values map[string]string
		values, err = in.scanTenants(ctx, c.Partition, what, c.Lane.String())
		for tenant, text := range values {
			if value, _ := strconv.ParseInt(text, 10, 64); value > 0 {
				visit(format.Tenant(tenant), value)
			}
		}
		err = conn.Skip(ctx, err)
	}
	return err
}

// scanShared visits the entries of a key of which every partition has a copy.
func (in *Reader) scanShared(ctx context.Context, key string, visit func(name, value string)) error {
	return in.conn.FirstReachable(ctx, 0, func(ctx context.Context, partition int) error {
		entries, err := in.scanTenants(ctx, partition, key)
		for name, value := range entries {
			visit(name, value)
		}
		return err
	})
}

// scanTenants runs scan_tenants.lua to its end.
func (in *Reader) scanTenants(ctx context.Context, partition int, what ...any) (map[string]string, error) {
	entries := map[string]string{}
	for cursor := "0"; ; {
		reply, err := in.conn.Run(ctx, partition, scanTenantsScript, append([]any{cursor}, what...)...)
		if err != nil {
			return nil, err
		}
		for pair := range slices.Chunk(conn.List(conn.List(reply)[1]), 2) {
			entries[conn.String(pair[0])] = conn.String(pair[1])
		}
		if cursor = conn.String(conn.List(reply)[0]); cursor == "0" {
			return entries, nil
		}
	}
}
