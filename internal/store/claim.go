package store

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/gridrun-go/gridrun/internal/conn"
	"github.com/gridrun-go/gridrun/internal/format"
	"github.com/gridrun-go/gridrun/internal/lease"
	"github.com/gridrun-go/gridrun/internal/routing"
)

var (
	claimScript   = Scripts.MustLink("claim")
	releaseScript = Scripts.MustLink("release")
	renewScript   = Scripts.MustLink("renew")
)

// Claimed is a task that a claim has taken.
type Claimed struct {
	ID string
	// Alike tasks share a Record, so Born and Tenant are not read from it.
	*format.Record
	Born       int64
	Tenant     string
	Payload    []byte
	Checkpoint []byte
}

// An Ask is the part of a claim that concerns one lane.
type Ask struct {
	Lane format.Lane
	Most int // 0 takes nothing, and only has other workers woken

	// Claim sets the rest, if it gets to look at the lane.
	Answered bool
	Taken    int
	Left     int
	Turns    bool      // tenants take turns in the lane, so its age says nothing
	Oldest   time.Time // when the first of those that are left became ready; zero if unknown
}

// A ClaimRequest asks for ready tasks of one partition, at most batch.MaxItems in all.
type ClaimRequest struct {
	Partition int
	Asks      []Ask
	Token     string
	Lease     time.Duration
	// Address, if set, is woken for the lanes that the claim leaves empty.
	Address format.Address
	// Obeyed is the routes whose limits the caller has applied. If the partition has other ones, Claim loads
	// them and takes nothing.
	Obeyed *routing.Routes
	// Suspects bounds what it takes from the lanes of suspects.
	Suspects SuspectRoom
	// Grants makes this the second claim, which takes only what was granted for the Wants of the first.
	Grants []TenantGrant
	// ByKey, if set, takes only the heads of the keys whose batches are due. ClaimLine takes the rest of each.
	ByKey *BatchRule
	// Results are reports of the verb Done that travel with the claim. Those that it does not store are
	// queued as Report would.
	Results []*Report
}

// Claim is ClaimInTurns for a caller that asks for no permits. Tenants with limits are left to later claims.
func (s *Store) Claim(ctx context.Context, r ClaimRequest) ([]Claimed, error) {
	tasks, _, err := s.ClaimInTurns(ctx, r)
	return tasks, err
}

// ClaimInTurns takes tasks under one lease, and writes its answers into the request's Asks.
func (s *Store) ClaimInTurns(ctx context.Context, r ClaimRequest) (_ []Claimed, wants []Want, _ error) {
	var asks []byte
	for _, ask := range r.Asks {
		asks = fmt.Appendf(asks, "%s %d ", ask.Lane, ask.Most)
	}
	args := []any{r.Obeyed.Version, r.Token, int64(format.MillisOf(r.Lease)), string(r.Address), r.Suspects.appendTo(asks), encodeGrants(r.Grants), r.ByKey.String()}
	if len(r.Results) > 0 {
		args = appendReports(args, r.Results)
	}
	reply, err := s.conn.Run(ctx, r.Partition, claimScript, args...)
	if err != nil {
		s.Report(r.Partition, r.Results...)
		return nil, nil, err
	}
	list := conn.List(reply)
	for i, answer := range s.LogLines(conn.String(list[0])) {
		if answer == '+' {
			r.Results[i].Answer(true, nil)
		} else {
			s.Report(r.Partition, r.Results[i])
		}
	}
	if len(list) == 1 {
		_, err := s.routing.Load(ctx, r.Partition)
		return nil, nil, err
	}
	tasks, damaged := parseClaimed(conn.String(list[2]), conn.String(list[3]), conn.List(list[4]), conn.List(list[5]))
	answerAsks(r.Asks, conn.String(list[1]), tasks)
	for _, id := range damaged {
		s.SetAside(ctx, id)
	}
	if len(list) > 6 {
		wants = parseWants(list[6])
	}
	return tasks, wants, nil
}

// answerAsks reads what claim.lua says of each lane. The tasks are in the order of the asks.
func answerAsks(asks []Ask, rests string, tasks []Claimed) {
	words := strings.Fields(rests)
	for i := range asks {
		ask := &asks[i]
		for ; len(tasks) > 0 && tasks[0].Lane == ask.Lane; tasks = tasks[1:] {
			ask.Taken++
		}
		ask.Answered, ask.Turns = true, words[2*i+1] == "turns"
		ask.Left, _ = strconv.Atoi(words[2*i])
		if age, err := strconv.ParseInt(words[2*i+1], 10, 64); err == nil && ask.Left > 0 && age >= 0 {
			ask.Oldest = time.Now().Add(-format.Millis(age).Duration())
		}
	}
}

// parseClaimed reads the tasks in claim.lua's reply. It gives only the IDs of those whose records are damaged.
func parseClaimed(ids, records string, payloads, others []any) (tasks []Claimed, damaged []string) {
	tasks = make([]Claimed, 0, len(others)+len(payloads))
	var (
		plain  Claimed
		parser format.RecordParser
	)
	for range cap(tasks) {
		var id, text string
		var task Claimed
		id, ids, _ = strings.Cut(ids, " ")
		if len(others) > 0 && conn.List(others[0])[0] == id {
			task, others = parseWhole(conn.List(others[0])), others[1:]
		} else {
			if text, records, _ = strings.Cut(records, "\n"); text != "" {
				plain.Record, plain.Born, plain.Tenant, _ = parser.Parse(text)
			}
			task = plain
			task.Payload, payloads = conn.Bytes(payloads[0]), payloads[1:]
		}
		if task.ID = format.Unescape(id); task.Record == nil {
			damaged = append(damaged, task.ID)
		} else {
			tasks = append(tasks, task)
		}
	}
	return tasks, damaged
}

// parseWhole reads a task as lib/start.lua gives it. Its Record is nil if that is damaged.
func parseWhole(f []any) Claimed {
	task := Claimed{ID: format.Unescape(conn.String(f[0])), Payload: conn.Bytes(f[2]), Checkpoint: conn.Bytes(f[3])}
	task.Record, task.Born, task.Tenant, _ = new(format.RecordParser).Parse(conn.String(f[1]))
	return task
}

// Release undoes a claim whose tasks the caller has never seen.
func (s *Store) Release(ctx context.Context, partition int, token string) error {
	reply, err := s.conn.Run(ctx, partition, releaseScript, token)
	s.LogLines(conn.String(reply))
	return err
}

// Renew extends leases. It calls hints.Lost for each lease that has already ended, and hints.Revoked for each
// task that was taken from a lease that still stands.
func (s *Store) Renew(ctx context.Context, partition int, tokens []string, lease time.Duration, hints Hints) error {
	args := append(make([]any, 0, 1+len(tokens)), int64(format.MillisOf(lease)))
	for _, token := range tokens {
		args = append(args, token)
	}
	reply, err := s.conn.Run(ctx, partition, renewScript, args...)
	hints.deliver(partition, conn.String(reply))
	return err
}

// NewToken returns a token for a claim. It begins with its holder's name, which Status shows.
func NewToken(holder string) string { return lease.NewToken(format.Escape(holder)) }

func holderOf(token string) string { return format.Unescape(lease.HolderOf(token)) }
