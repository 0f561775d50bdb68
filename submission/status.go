package submission

import "time"

// State is where a submission is in its life.
type State string

// The states.
const (
	StateSubmitted State = "submitted" // waiting to run: Status.Waiting says for what
	StateExecuting State = "executing"
	StateSuspended State = "suspended" // yielded
	StateRetrying  State = "retrying"  // between attempts
	StateDone      State = "done"
	StateFailed    State = "failed"
	StateCancelled State = "cancelled"
)

// Final reports whether s is done, failed or cancelled.
func (s State) Final() bool { return s == StateDone || s == StateFailed || s == StateCancelled }

// Waiting says what keeps an unfinished submission from running.
type Waiting string

// What a submission can wait for.
const (
	WaitingForSlot     Waiting = "slot"   // it is ready, and runs when its turn comes
	WaitingForWorker   Waiting = "worker" // it is ready, but no live executor can run it; only Status tells this from a slot
	WaitingForQueue    Waiting = "queue"  // it is ready, but its queue is paused; only Status tells this from a slot
	WaitingForKey      Waiting = "key"    // for earlier tasks of its key
	WaitingForResume   Waiting = "resume" // its key is parked
	WaitingForChildren Waiting = "children"
	WaitingForSignal   Waiting = "signal" // until Status.DueAt, if the wait has a timeout
	WaitingForTime     Waiting = "time"   // until Status.DueAt
)

// Progress is what a handler last reported.
type Progress struct {
	Done, Total int
	Message     string
}

// Status is a submission at one moment. Its times come from the Redis server's clock.
type Status struct {
	ID         ID
	Type       string
	Key        string
	Queue      string // empty for the grid
	Session    string // the name of the session that submitted it, if it has one
	Parent     ID     // of a child
	Schedule   string // that submitted it, if one did
	Priority   int
	Attributes map[string]string

	State    State
	Waiting  Waiting // empty while it runs and once it is final
	Progress Progress
	Executor string // that runs it, or ran it last

	Attempt int       // the number of the attempt that runs, comes next or came last, from 1
	Errors  []Failure // of the last 20 failed attempts and lost workers, oldest first
	Failure *Failure  // set in StateFailed

	Behind    ID       // the task that has its key, while it waits behind that
	BlockedBy *Failure // the failure that has parked its key, if one has

	SubmittedAt time.Time
	DueAt       time.Time     // when a delay, backoff or yield ends; else zero
	FinishedAt  time.Time     // zero until it is final
	Ran         time.Duration // in handlers, summed over attempts and yields
	Waited      time.Duration // all the rest of its life
}

// EventKind says what an Event reports.
type EventKind string

// The kinds of event. A listener's last event is done, failed, cancelled or lost.
const (
	EventStatus    EventKind = "status" // the present status: first, and after events were missed
	EventStarted   EventKind = "started"
	EventProgress  EventKind = "progress"
	EventSuspended EventKind = "suspended"
	EventResumed   EventKind = "resumed" // started from a stored state
	EventRetrying  EventKind = "retrying"
	EventDone      EventKind = "done"
	EventFailed    EventKind = "failed"
	EventCancelled EventKind = "cancelled"
	EventLost      EventKind = "lost" // the submission or the session is gone: Err says which
)

// Event tells a listener of a change.
type Event struct {
	Kind   EventKind
	Status Status // just after the change
	Err    error  // on the last event, what Wait would return
}

// Final reports whether e is the listener's last event.
func (e Event) Final() bool { return e.Kind == EventLost || e.Status.State.Final() }
