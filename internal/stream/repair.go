package stream

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/gridrun-go/gridrun/internal/conn"
)

var (
	entriesScript = script("entries")
	repairScript  = script("repair")
)

// Browse reads up to count of a shard's events after a position, without marking them as seen.
func (q *Queue) Browse(ctx context.Context, shard int, replica bool, after uint64, count int) (Page, error) {
	reply, err := q.conn.Read(ctx, q.PartitionOf(shard), replica, entriesScript, q.escaped, shard, after, count)
	if err != nil {
		return Page{}, err
	}
	list := conn.List(reply)
	page := Page{SeenBefore: uint64(conn.Int(list[0])), More: conn.Int(list[1]) == 1}
	for pair := range slices.Chunk(list[2:], 2) {
		page.Entries = append(page.Entries, parseEntry(conn.String(pair[0]), conn.String(pair[1])))
	}
	return page, nil
}

// StreamID returns the ID under which the entry is stored.
func (e Entry) StreamID() string { return fmt.Sprintf("%d-%d", e.Position, e.StoredAt.UnixMilli()) }

// Repair is something that an operator does to events or dead letters.
type Repair string

// The repairs, as in repair.lua.
const (
	Clear         Repair = "clear"
	RemoveEvents  Repair = "remove"
	RemoveLetters Repair = "forget"
	ReplayLetters Repair = "replay"
)

// Repair returns how many events or letters it dealt with.
func (q *Queue) Repair(ctx context.Context, w *conn.Writer, shard int, repair Repair, ids []string) (int, error) {
	if len(ids) == 0 && repair != Clear {
		return 0, nil
	}
	args := []any{q.escaped, shard, string(repair)}
	for _, id := range ids {
		args = append(args, id)
	}
	reply, err := w.Run(ctx, q.PartitionOf(shard), repairScript, args...)
	n, _ := strconv.Atoi(reply) // none after an error
	return n, err
}
