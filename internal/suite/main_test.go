package suite_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/gridrun-go/gridrun/executor"
	"github.com/gridrun-go/gridrun/grid"
	"github.com/gridrun-go/gridrun/internal/gridtest"
	"github.com/gridrun-go/gridrun/session"
	"github.com/gridrun-go/gridrun/submission"
)

// roles are what the test binary can run as a separate process. Test files add theirs with role.
var roles = map[string]func(){}

func role(name string, main func()) string {
	roles[name] = main
	return name
}

func TestMain(m *testing.M) { gridtest.Main(m, roles) }

// quickRetries keeps tests from waiting out the default backoff.
var quickRetries = submission.WithBackoff(time.Millisecond, time.Millisecond)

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

func newSession(t *testing.T, g *grid.Grid, options ...session.Option) *session.ProcessingSession {
	t.Helper()
	s, err := session.New(g, options...)
	must(t, err)
	t.Cleanup(func() { must(t, s.Close()) })
	return s
}

// start runs ex until the test ends or stop is called. stop returns once it has drained.
func start(t *testing.T, ex executor.Executor) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		if err := ex.Run(ctx); err != nil {
			t.Errorf("Run: %v", err)
		}
	}()
	stop = func() {
		cancel()
		<-stopped
	}
	t.Cleanup(stop)
	return stop
}

func submit[R any](t *testing.T, s *session.ProcessingSession, w submission.Work[R], options ...submission.Option) *submission.Outcome[R] {
	t.Helper()
	out, err := session.Submit(patient(t), s, w, options...)
	must(t, err)
	return out
}

func result[R any](t *testing.T, out *submission.Outcome[R]) R {
	t.Helper()
	r, err := out.Wait(patient(t))
	must(t, err)
	return r
}

// failure waits for out to fail.
func failure[R any](t *testing.T, out *submission.Outcome[R]) *submission.Failure {
	t.Helper()
	_, err := out.Wait(patient(t))
	f, ok := errors.AsType[*submission.Failure](err)
	if !ok {
		t.Fatalf("Wait returned %v, want a *submission.Failure", err)
	}
	return f
}

func status[R any](t *testing.T, out *submission.Outcome[R]) submission.Status {
	t.Helper()
	s, err := out.Status(patient(t))
	must(t, err)
	return s
}

func awaitState[R any](t *testing.T, out *submission.Outcome[R], state submission.State) {
	t.Helper()
	gridtest.Eventually(t, "state "+string(state), func() bool { return status(t, out).State == state })
}
