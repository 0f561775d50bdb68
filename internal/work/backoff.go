package work

import (
	"fmt"
	"math/rand/v2"
	"time"
)

// Backoff returns the delay after so many failures. It doubles from first up to longest, and up to
// half of it is taken off at random.
func Backoff(first, longest time.Duration, failures int) time.Duration {
	delay := first
	for n := 1; n < failures && delay < longest; n++ {
		delay += min(delay, longest-delay)
	}
	return delay - rand.N(delay/2+1)
}

// CheckBackoff refuses bounds that Backoff cannot use.
func CheckBackoff(first, longest time.Duration) error {
	if first <= 0 || longest < first {
		return fmt.Errorf("gridrun: WithBackoff needs 0 < first <= longest, not %v and %v", first, longest)
	}
	return nil
}
