package telemetry_test

import (
	"context"
	"testing"
	"time"

	"go.opentelemetry.io/otel/attribute"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/gridrun-go/gridrun/dispatcher"
	"github.com/gridrun-go/gridrun/executor"
	"github.com/gridrun-go/gridrun/grid"
	"github.com/gridrun-go/gridrun/internal/gridtest"
	"github.com/gridrun-go/gridrun/session"
	"github.com/gridrun-go/gridrun/submission"
	"github.com/gridrun-go/gridrun/task"
	"github.com/gridrun-go/gridrun/telemetry"
)

func TestMain(m *testing.M) { gridtest.Main(m, map[string]func(){"stuck": stuckWorker}) }

type job struct{ task.NoResult }

func (job) Type() string { return "job" }

type flow struct{ task.Resumes[int, int] }

func (flow) Type() string { return "flow" }

var quickRetry = submission.WithBackoff(time.Millisecond, time.Millisecond)

// process is one process's telemetry, exported to memory.
type process struct {
	*telemetry.Telemetry
	t       *testing.T
	grid    *grid.Grid
	tracers *sdktrace.TracerProvider
	spans   *tracetest.SpanRecorder
	reader  *sdkmetric.ManualReader
}

func newProcess(t *testing.T, g *grid.Grid) *process {
	p := &process{t: t, grid: g, spans: tracetest.NewSpanRecorder(), reader: sdkmetric.NewManualReader()}
	p.tracers = sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(p.spans))
	p.Telemetry = must(telemetry.New(telemetry.WithTracerProvider(p.tracers),
		telemetry.WithMeterProvider(sdkmetric.NewMeterProvider(sdkmetric.WithReader(p.reader)))))
	return p
}

func (p *process) session(between ...dispatcher.Dispatcher) *session.ProcessingSession {
	chain := append(append([]dispatcher.Dispatcher{p.Dispatcher()}, between...), dispatcher.NewTask())
	s := must(session.New(p.grid, session.WithDispatchers(chain...)))
	p.t.Cleanup(func() { check(s.Close()) })
	return s
}

// work runs jobs with handler, under a span that no task should join.
func (p *process) work(handler func(context.Context, *task.Environment, job) error) executor.Executor {
	ex := executor.NewGrid(p.grid, executor.WithMiddleware(p.Middleware()))
	executor.HandleNoResult(ex, handler)
	ctx, _ := p.tracers.Tracer("test").Start(p.t.Context(), "worker")
	stopped := make(chan error, 1)
	go func() { stopped <- ex.Run(ctx) }()
	p.t.Cleanup(func() { check(<-stopped) })
	return ex
}

// ended waits for exactly n spans of a name.
func (p *process) ended(name string, n int) (spans []sdktrace.ReadOnlySpan) {
	p.t.Helper()
	gridtest.Eventually(p.t, "spans named "+name, func() bool {
		spans = nil
		for _, span := range p.spans.Ended() {
			if span.Name() == name {
				spans = append(spans, span)
			}
		}
		return len(spans) >= n
	})
	equal(p.t, "the number of spans named "+name, len(spans), n)
	return spans
}

func label(span sdktrace.ReadOnlySpan, name attribute.Key) any {
	set := attribute.NewSet(span.Attributes()...)
	value, _ := set.Value("gridrun." + name)
	return value.AsInterface()
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s is %v, want %v", what, got, want)
	}
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}
