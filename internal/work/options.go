package work

import (
	"fmt"
	"time"

	"github.com/gridrun-go/gridrun/internal/codec"
)

// Options is what a submission's options add up to.
type Options[Event any] struct {
	Name      string // the caller's ID
	Key       string
	Queue     string
	Priority  int
	Delay     time.Duration
	RunAt     time.Time
	Listeners []func(Event)
	Policy    Policy
}

// Millis is a duration or a Unix time in milliseconds, the unit of everything stored.
type Millis int64

// Forever as a retention keeps a submission until it is discarded.
const Forever Millis = -1

// MillisOf rounds d up, so that nothing happens early and no positive duration becomes zero.
func MillisOf(d time.Duration) Millis {
	ms := Millis(d / time.Millisecond)
	if d%time.Millisecond > 0 {
		ms++
	}
	return ms
}

// MillisAt converts a time, and the zero Time to zero.
func MillisAt(t time.Time) Millis {
	if t.IsZero() {
		return 0
	}
	return Millis(t.UnixMilli())
}

// Duration converts m.
func (m Millis) Duration() time.Duration { return time.Duration(m) * time.Millisecond }

// Time converts m, and zero to the zero Time.
func (m Millis) Time() time.Time {
	if m == 0 {
		return time.Time{}
	}
	return time.UnixMilli(int64(m))
}

// Policy is the part of the options that is stored with a submission, as JSON that scripts read
// too. An absent field means the default.
type Policy struct {
	Attributes    map[string]string `json:"attributes,omitempty"`
	MaxAttempts   int               `json:"attempts,omitempty"`
	MaxRecoveries *int              `json:"recoveries,omitempty"`
	BackoffMin    Millis            `json:"backoff_min,omitempty"`
	BackoffMax    Millis            `json:"backoff_max,omitempty"`
	Timeout       Millis            `json:"timeout,omitempty"`
	Deadline      Millis            `json:"deadline,omitempty"`
	KeepDone      *Millis           `json:"keep_done,omitempty"`
	KeepFailed    *Millis           `json:"keep_failed,omitempty"`
	Session       string            `json:"session,omitempty"`
	Reusable      bool              `json:"reusable,omitempty"` // the ID is free once the submission is final
	UniqueFor     Millis            `json:"unique_for,omitempty"`
	Continue      bool              `json:"continue,omitempty"` // its failure does not park its key
	HoldLimit     Millis            `json:"hold_limit,omitempty"`
	Parent        string            `json:"parent,omitempty"` // "<ID> <submitted>", as scripts write them
	Slot          string            `json:"slot,omitempty"`   // where the parent keeps this child's outcome
	Trace         map[string]string `json:"trace,omitempty"`
	Firing        *Firing           `json:"firing,omitempty"`
}

// Firing is the firing of a schedule that a task serves.
type Firing struct {
	Schedule string `json:"schedule"`
	Time     Millis `json:"time"`
	Manual   bool   `json:"manual,omitempty"`
}

// The defaults that workers apply. Those that scripts apply are in the store's Lua.
const (
	DefaultMaxAttempts    = 10
	DefaultFirstBackoff   = time.Second
	DefaultLongestBackoff = 10 * time.Minute
	DefaultTimeout        = 30 * time.Minute
)

// CheckLabels refuses attributes or metadata that are too large, or could not be stored as they are.
func CheckLabels(what string, attributes map[string]string) error {
	const maxSize = 4 << 10 // they are part of the record, which every change rewrites
	size := 0
	for name, value := range attributes {
		if size += len(name) + len(value); size > maxSize {
			return fmt.Errorf("gridrun: %w: %ss may have %d bytes in all, and these have at least %d", codec.ErrLimit, what, maxSize, size)
		}
		if err := CheckLabel(what+" name", name); err != nil {
			return err
		}
		if value != "" {
			if err := CheckLabel(what+" value", value); err != nil {
				return err
			}
		}
	}
	return nil
}
