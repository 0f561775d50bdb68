package store_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/gridrun-go/gridrun/internal/format"
	"github.com/gridrun-go/gridrun/internal/gridtest"
	"github.com/gridrun-go/gridrun/internal/store"
	"github.com/gridrun-go/gridrun/internal/work"
	"github.com/gridrun-go/gridrun/submission"
)

// submitFor submits a task for each of tenants.
func (f fixture) submitFor(tenants ...string) (ids []string) {
	var subs []*store.Submission
	for _, tenant := range tenants {
		subs = append(subs, &store.Submission{Type: "job", Payload: []byte("payload"), Options: &work.Options[submission.Event]{Tenant: tenant}})
	}
	f.Place(subs)
	f.must(f.Submit(f.t.Context(), subs))
	for _, sub := range subs {
		ids = append(ids, sub.ID)
	}
	return ids
}

func TestLongTurnsKeepTheSharesAndDelayNoNewcomer(t *testing.T) {
	t.Parallel()
	gridtest.Each(t, func(t *testing.T, b *gridtest.Backend) {
		const tenants, each, claimSize, longTurn = 64, 20, 32, 4
		f := openFixture(t, b, "turns")
		f.submitFor(slices.Repeat(tenantNames(tenants), each)...)
		started := map[string]int{}
		claim := func() (served map[string]int) {
			tasks, err := f.Claim(t.Context(), f.requestJobs(claimSize, store.NewToken("worker")))
			if f.must(err); len(tasks) != claimSize {
				t.Fatalf("claimed %d tasks, want %d", len(tasks), claimSize)
			}
			served = map[string]int{}
			for _, task := range tasks {
				served[task.Tenant]++
				started[task.Tenant]++
			}
			return served
		}

		for range tenants / claimSize {
			if served := claim(); len(served) != claimSize {
				t.Errorf("a claim in the first round served %v, want a task of each", served)
			}
		}
		if served := claim(); len(served) != claimSize/longTurn {
			t.Errorf("a later claim served %v, want turns of %d tasks", served, longTurn)
		}

		f.submitFor("newcomer")
		for passed := 0; claim()["newcomer"] == 0; passed += claimSize {
			if passed >= 2*tenants {
				t.Fatalf("over %d tasks of %d tenants started before a newcomer's", passed, tenants)
			}
		}
		delete(started, "newcomer")
		for range tenants * each / 2 / claimSize {
			claim()
			if counts := slices.Collect(maps.Values(started)); slices.Max(counts)-slices.Min(counts) > longTurn {
				t.Fatalf("the tenants' starts are more than a turn apart: %v", started)
			}
		}
	})
}

func TestFastPathDealsTheTurnsThatTheGeneralOneDoes(t *testing.T) {
	t.Parallel()
	gridtest.Each(t, func(t *testing.T, b *gridtest.Backend) {
		fast, general := traced(openFixture(t, b, "fast")), traced(openFixture(t, b, "general"))
		// Settings for every tenant keep a claim off the fast path, even if they say nothing.
		general.must(general.Conn().Client().HSet(t.Context(), general.Conn().Prefix(0)+"tenant-settings", string(format.EachTenant), "{}").Err())
		random := rand.New(rand.NewPCG(1, 0))
		for step := range 80 {
			var tenants []string
			for range random.IntN(12) {
				tenants = append(tenants, fmt.Sprint("tenant-", random.IntN(1+random.IntN(24))))
			}
			if step == 40 {
				tenants = slices.Repeat([]string{"has a long list"}, 50)
			}
			most := 1 + random.IntN(15) // too few for long turns, which only the fast path deals
			var dealt [2][]string
			for i, f := range []fixture{fast, general} {
				f.submitFor(tenants...)
				dealt[i] = append(slices.Sorted(slices.Values(f.claimTenants(most))), f.ring()...)
			}
			expectSame(t, fmt.Sprint("step ", step), dealt[0], dealt[1])
		}
		if spared := general.builds("lib/turns.lua") - fast.builds("lib/turns.lua"); spared < 20 {
			t.Errorf("the fast path dealt only %d claims", spared)
		}
	})
}

// ring returns a line with the number of IDs in the tenants' lists, and one for each tenant in the ring.
func (f fixture) ring() []string {
	ctx, client, prefix, lane := f.t.Context(), f.Conn().Client(), f.Conn().Prefix(0), format.Lane{Type: "job"}.String()
	lines := []string{"in all: " + client.HGet(ctx, prefix+"tenant-lists:"+lane, string(format.EachTenant)).Val()}
	for _, z := range client.ZRangeWithScores(ctx, prefix+"ring:"+lane, 0, -1).Val() {
		lines = append(lines, fmt.Sprintf("%s at %.0f", z.Member, z.Score))
	}
	return lines
}

func TestLongTurnsTakeEachTaskOnceAndInOrder(t *testing.T) {
	t.Parallel()
	gridtest.Each(t, func(t *testing.T, b *gridtest.Backend) {
		f, want, got := openFixture(t, b, "uneven"), map[string][]string{}, map[string][]string{}
		for i := range 80 {
			tenant := fmt.Sprint("tenant-", i)
			size := 1 + i%11
			if i%20 == 0 {
				size = 60 // which makes a long list
			}
			want[tenant] = f.submitFor(slices.Repeat([]string{tenant}, size)...)
		}
		for taken := 1; taken > 0; {
			tasks, err := f.Claim(t.Context(), f.requestJobs(40, store.NewToken("worker")))
			f.must(err)
			if taken = len(tasks); taken > 40 {
				t.Fatalf("a claim for 40 took %d tasks", taken)
			}
			for _, task := range tasks {
				got[task.Tenant] = append(got[task.Tenant], task.ID)
			}
		}
		if !maps.EqualFunc(got, want, slices.Equal) {
			t.Errorf("claimed %v, want %v", got, want)
		}
		for _, pattern := range []string{"ring:*", "tenant-lists:*", "ready*", "newcomers:*"} {
			if left := f.Conn().Client().Keys(t.Context(), f.Conn().Prefix(0)+pattern).Val(); len(left) > 0 {
				t.Errorf("the last claim left %q", left)
			}
		}
	})
}

// A record with no policy is the start of one that has a policy, and must not be taken for alike.
func TestATenantsTaskKeepsItsPolicyBehindOneWithNone(t *testing.T) {
	t.Parallel()
	gridtest.Each(t, func(t *testing.T, b *gridtest.Backend) {
		const kept = format.Millis(60_000)
		f := openFixture(t, b, "policies")
		ids := append(f.submitFor("acme"), f.submitWith(work.Options[submission.Event]{Tenant: "acme", Policy: format.Policy{KeepDone: new(kept)}}).ID)
		f.claim(oldToken, 2)
		answers, send := make(chan error, len(ids)), f.GatherReports(0)
		for _, id := range ids {
			f.Report(0, &store.Report{Verb: store.Done, ID: id, Token: oldToken, Answer: func(_ bool, err error) { answers <- err }})
		}
		send()
		for range ids {
			f.must(gridtest.Receive(t, answers))
		}
		if done := f.snapshot(ids[1]); done.Due-done.Since != kept {
			t.Errorf("the result is kept for %d ms, want %d", done.Due-done.Since, kept)
		}
	})
}

func tenantNames(n int) (names []string) {
	for i := range n {
		names = append(names, fmt.Sprint("tenant-", i))
	}
	return names
}

// claimTenants returns the tenant of each task that a claim takes.
func (f fixture) claimTenants(most int) (tenants []string) {
	tasks, err := f.Claim(f.t.Context(), f.requestJobs(most, store.NewToken("worker")))
	f.must(err)
	for _, task := range tasks {
		tenants = append(tenants, task.Tenant)
	}
	return tenants
}

func TestALargeClaimIsFullThoughBacklogsAreUneven(t *testing.T) {
	t.Parallel()
	gridtest.Each(t, func(t *testing.T, b *gridtest.Backend) {
		f := openFixture(t, b, "skewed")
		f.submitFor(append(slices.Repeat(tenantNames(600), 2), slices.Repeat([]string{"noisy"}, 3000)...)...)
		for i := range 5 {
			if taken := len(f.claimTenants(256)); taken != 256 {
				t.Errorf("claim %d took %d tasks", i, taken)
			}
		}
	})
}

func TestANewcomerBesideAHeavierTenantDoesNotHideAnEarlierOne(t *testing.T) {
	t.Parallel()
	gridtest.Each(t, func(t *testing.T, b *gridtest.Backend) {
		const tenants = 64
		f := openFixture(t, b, "newcomers")
		f.submitFor(slices.Repeat(tenantNames(tenants), 20)...)
		f.must(f.Conn().Client().HSet(t.Context(), f.Conn().Prefix(0)+"tenant-settings", string(format.TenantNamed("heavy")), `{"weight":5}`).Err())
		f.submitFor("quiet")
		f.submitFor("heavy")
		started := f.claimTenants(tenants) // after which the heavy one is next
		f.submitFor("later")
		for !slices.Contains(started, "quiet") {
			if started = append(started, f.claimTenants(32)...); len(started) > 3*tenants {
				t.Fatalf("%d tasks of %d tenants started before the quiet one's", len(started), tenants)
			}
		}
	})
}

func TestADamagedRecordAmongATenantsFailsNoOtherTask(t *testing.T) {
	t.Parallel()
	gridtest.Each(t, func(t *testing.T, b *gridtest.Backend) {
		f := openFixture(t, b, "damaged")
		ids := f.submitFor("acme", "acme", "acme")
		records := f.Conn().Client().Keys(t.Context(), f.Conn().Prefix(0)+"records*").Val()
		records = slices.DeleteFunc(records, func(key string) bool { return !f.Conn().Client().HExists(t.Context(), key, ids[1]).Val() })
		f.must(f.Conn().Client().HSet(t.Context(), records[0], ids[1], "junk").Err())
		if taken := len(f.claimTenants(3)); taken != 2 {
			t.Errorf("claimed %d tasks, want the two whole ones", taken)
		}
	})
}

func TestAWeightHoldsAmongLongTurns(t *testing.T) {
	t.Parallel()
	gridtest.Each(t, func(t *testing.T, b *gridtest.Backend) {
		const tenants, each, weight = 250, 40, 5
		f := openFixture(t, b, "weights")
		f.must(f.Conn().Client().HSet(t.Context(), f.Conn().Prefix(0)+"tenant-settings", string(format.TenantNamed("heavy")), fmt.Sprintf(`{"weight":%d}`, weight)).Err())
		f.submitFor(slices.Repeat(append(tenantNames(tenants), slices.Repeat([]string{"heavy"}, weight)...), each)...)
		started, longTurns := map[string]int{}, 0
		for range tenants * each * 5 / 6 / 32 {
			claimed := f.claimTenants(32)
			for _, tenant := range claimed {
				started[tenant]++
			}
			if len(slices.Compact(claimed)) <= 8 {
				longTurns++
			}
		}
		heavy, others := started["heavy"], 0
		for _, tenant := range tenantNames(tenants) {
			others += started[tenant]
		}
		if share := float64(heavy*tenants) / float64(others); share < 0.9*weight || share > 1.1*weight || longTurns == 0 {
			t.Errorf("a weight of %d got %.2f times the share, and %d claims had long turns", weight, share, longTurns)
		}
	})
}
