package attempt

import (
	"slices"
	"time"

	"github.com/gridrun-go/gridrun/task"
)

// maxStopWait bounds each of the last two steps of a drain: for handlers to notice that their
// contexts have ended, and for Redis to take the last reports.
const maxStopWait = 4 * time.Second

// Drain gives the runs the grace period to finish, then ends their contexts, then ends the runs
// without their handlers. It returns once their ends are stored, or left to the leases.
func (h *Holder) Drain(grace time.Duration) {
	stopWait := min(h.Lease, maxStopWait)
	if h.awaitIdle(grace) {
		return
	}
	h.mu.Lock()
	h.stopping = true
	h.mu.Unlock()
	for _, a := range h.attempts() {
		a.cancel(task.ErrShutdown)
	}
	if h.awaitIdle(stopWait) {
		return
	}
	if h.store.Context().Err() == nil {
		for _, a := range h.attempts() {
			a.abandon()
		}
		h.awaitIdle(stopWait)
	}
	if left := len(h.attempts()); left > 0 {
		h.store.Conn().Logger().Warn("gridrun: stopped without storing how some runs ended; their leases will run out", "runs", left)
	}
}

// awaitIdle reports whether the end of every run was stored within d.
func (h *Holder) awaitIdle(d time.Duration) bool {
	h.mu.Lock()
	if len(h.claims) == 0 {
		h.mu.Unlock()
		return true
	}
	if h.idle == nil {
		h.idle = make(chan struct{})
	}
	idle := h.idle
	h.mu.Unlock()

	select {
	case <-idle:
		return true
	case <-time.After(d):
	case <-h.store.Context().Done():
	}
	return false
}

func (h *Holder) attempts() []*Attempt {
	h.mu.Lock()
	defer h.mu.Unlock()
	var all []*Attempt
	for _, c := range h.claims {
		all = append(all, c.attempts...)
	}
	return slices.DeleteFunc(all, func(a *Attempt) bool { return a == nil })
}
