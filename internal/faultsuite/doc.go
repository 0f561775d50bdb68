// Package faultsuite runs tasks and events through real worker processes while it breaks the
// workers, the network and Redis, and then checks the recorded history against gridrun's promises.
//
// GRIDRUN_TEST_SEED repeats a choice of faults, though not their exact timing. The long run is
//
//	GRIDRUN_TEST_LONG=1 go test -v -run TestPromisesHold ./internal/faultsuite
package faultsuite
