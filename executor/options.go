package executor

import (
	"fmt"
	"time"

	"github.com/gridrun-go/gridrun/internal/attempt"
)

// Option adjusts an executor that runs tasks.
type Option func(*config) error

type config struct {
	concurrency int
	lease       time.Duration
	grace       time.Duration
	weights     map[string]int // by queue; the grid's is ""
}

const (
	minLease = 100 * time.Millisecond
	maxLease = 24 * time.Hour
)

func defaultConfig(queue string) config {
	return config{concurrency: 16, lease: attempt.DefaultLease, grace: 20 * time.Second, weights: map[string]int{queue: 1}}
}

// WithConcurrency sets how many handlers run at once; the default is 16.
func WithConcurrency(n int) Option {
	return func(c *config) error {
		if n < 1 {
			return fmt.Errorf("gridrun: WithConcurrency needs at least 1, not %d", n)
		}
		c.concurrency = n
		return nil
	}
}

// WithLease sets how long the executor's tasks stay with it after it has died, frozen or lost Redis;
// the default is 15 seconds. Leases are renewed, so this does not limit how long a task may run.
func WithLease(d time.Duration) Option {
	return func(c *config) error {
		if d < minLease || d > maxLease {
			return fmt.Errorf("gridrun: WithLease takes %v to %v, not %v", minLease, maxLease, d)
		}
		c.lease = d
		return nil
	}
}

// WithGracePeriod sets how long handlers get to finish once Run's context has ended, and how long
// one may ignore its timeout before it loses its task; the default is 20 seconds.
func WithGracePeriod(d time.Duration) Option {
	return func(c *config) error {
		if d < 0 {
			return fmt.Errorf("gridrun: WithGracePeriod needs 0 or more, not %v", d)
		}
		c.grace = d
		return nil
	}
}
