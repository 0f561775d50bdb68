package main

import (
	"testing"

	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func Example() {
	main()
	// Output:
	// 3 teas: 1050
	// seen from another session: 1050
	// aborted: no price for "cake"
	// passed by all: gridrun: no dispatcher accepted the work, of type "string": register one that takes it
}
