package event_test

import (
	"context"
	"testing"
	"time"

	"github.com/gridrun-go/gridrun/internal/gridtest"
)

// roles are what the test binary can run as a separate process. Test files add theirs with role.
var roles = map[string]func(){}

func role(name string, main func()) string {
	roles[name] = main
	return name
}

func TestMain(m *testing.M) { gridtest.Main(m, roles) }

// patient returns a context that ends only if the test is stuck.
func patient(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	return ctx
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
