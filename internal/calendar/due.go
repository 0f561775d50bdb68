package calendar

import "time"

// Missed says what becomes of firings that no worker saw to in time.
type Missed string

// The policies, as they are stored.
const (
	FireLatest Missed = ""
	FireAll    Missed = "all"
	FireNone   Missed = "none"
)

// Tolerance is how late a firing may be without counting as missed.
const Tolerance = 10 * time.Second

// Due returns up to most firings to submit now, given the first that is owed, and the one to wait for next.
func (t *Timetable) Due(owed, now time.Time, missed Missed, most int) (times []time.Time, next time.Time) {
	next = owed
	if cutoff := now.Add(-Tolerance); missed != FireAll && owed.Before(cutoff) {
		if missed == FireLatest {
			times = append(times, t.latestBefore(cutoff, owed))
		}
		next = t.Next(cutoff.Add(-time.Nanosecond))
	}
	for ; !next.IsZero() && !next.After(now) && len(times) < most; next = t.Next(next) {
		times = append(times, next)
	}
	return times, next
}

// latestBefore finds the last firing before cutoff, given one that is. It looks back in growing steps,
// since walking forward through a long outage could take millions.
func (t *Timetable) latestBefore(cutoff, known time.Time) time.Time {
	for back := time.Second; cutoff.Add(-back).After(known); back *= 2 {
		if at := t.Next(cutoff.Add(-back)); !at.IsZero() && at.Before(cutoff) {
			known = at
		}
	}
	for at := t.Next(known); !at.IsZero() && at.Before(cutoff); at = t.Next(at) {
		known = at
	}
	return known
}
