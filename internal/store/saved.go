package store

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/gridrun-go/gridrun/internal/batch"
	"github.com/gridrun-go/gridrun/internal/conn"
	"github.com/gridrun-go/gridrun/internal/format"
)

var readSavedScript = Scripts.MustLink("read_saved")

// mostReadAhead is how many bytes of a hash one run keeps in case it asks for them.
const mostReadAhead = 64 << 20

// Saved reads what earlier runs of a task have stored: steps, children's outcomes and signals. It serves one run,
// and is safe for concurrent use.
//
// A handler that resumes asks for all of those again, one by one. So each call also brings a page of what has
// not been asked for yet. That is safe to keep, since only the run itself can change it.
type Saved struct {
	store     *Store
	id, token string

	steps, children, signals savedHash
	signalWaits              atomic.Int64
}

// ErrNotHeld is what a run is told instead of that something is absent, once it has lost its task. The task's ending may have
// deleted it, and a step that seems to be absent would have its effect again.
var ErrNotHeld = errors.New("gridrun: the run no longer holds its task")

// Saved returns the reader for the run that holds a task with token. With no token, it reads whatever is there.
func (s *Store) Saved(id, token string) *Saved {
	return &Saved{
		store: s, id: id, token: token,
		steps: savedHash{name: "steps"}, children: savedHash{name: "children"}, signals: savedHash{name: "signals"},
	}
}

// Step returns a field of the task's steps as it is stored, or nil.
func (s *Saved) Step(ctx context.Context, field string) ([]byte, error) {
	values, err := s.read(ctx, &s.steps, field)
	return conn.Bytes(values[field]), err
}

type savedHash struct {
	name string

	mu       sync.Mutex
	ahead    map[string]string
	bytes    int    // in ahead
	cursor   string // of the next page, once ahead is set
	scanning bool   // a call is fetching that page
}

// read returns the values of those of the fields that exist.
func (s *Saved) read(ctx context.Context, h *savedHash, fields ...string) (map[string]string, error) {
	values := make(map[string]string, len(fields))
	for len(fields) > 0 {
		var missing []any
		for ; len(fields) > 0 && len(missing) < batch.MaxItems; fields = fields[1:] {
			if values[fields[0]] = h.known(fields[0]); values[fields[0]] == "" {
				missing = append(missing, fields[0])
			}
		}
		for len(missing) > 0 {
			fetched, err := s.fetch(ctx, h, missing)
			if err != nil {
				return nil, err
			}
			for i, value := range fetched {
				values[missing[i].(string)] = conn.String(value)
			}
			missing = missing[len(fetched):]
		}
	}
	return values, nil
}

// fetch returns the values of the first fields, and keeps the page that comes with them.
func (s *Saved) fetch(ctx context.Context, h *savedHash, fields []any) ([]any, error) {
	cursor := h.beginPage()
	args := append([]any{h.name, format.Escape(s.id), s.token, cursor}, fields...)
	reply, err := s.store.conn.Run(ctx, s.store.PartitionOf(s.id), readSavedScript, args...)
	if err == nil && len(conn.List(reply)) == 0 {
		err = ErrNotHeld
	}
	if err != nil {
		reply = []any{nil, cursor, nil}
	}
	list := conn.List(reply)
	if cursor != "" {
		h.endPage(conn.String(list[1]), conn.List(list[2]))
	}
	return conn.List(list[0]), err
}

func (h *savedHash) known(field string) string {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.ahead[field]
}

// beginPage returns the cursor of the page to fetch, or "" if none is to be.
func (h *savedHash) beginPage() string {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.ahead == nil {
		h.ahead, h.cursor = map[string]string{}, "0"
	}
	if h.scanning || h.cursor == "" || h.bytes >= mostReadAhead {
		return ""
	}
	h.scanning = true
	return h.cursor
}

func (h *savedHash) endPage(next string, pairs []any) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.scanning, h.cursor = false, next
	for pair := range slices.Chunk(pairs, 2) {
		value := conn.String(pair[1])
		h.ahead[conn.String(pair[0])] = value
		h.bytes += len(value)
	}
}
