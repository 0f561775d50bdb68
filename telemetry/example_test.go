package telemetry_test

import (
	"context"
	"fmt"
	"sync"

	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/gridrun-go/gridrun/dispatcher"
	"github.com/gridrun-go/gridrun/executor"
	"github.com/gridrun-go/gridrun/grid/embedded"
	"github.com/gridrun-go/gridrun/session"
	"github.com/gridrun-go/gridrun/task"
	"github.com/gridrun-go/gridrun/telemetry"
)

type SendMail struct{ task.NoResult }

func (SendMail) Type() string { return "mail.send" }

func Example() {
	ctx, stop := context.WithCancel(context.Background())
	g := must(embedded.Open(ctx))
	defer g.Close()
	recorder := tracetest.NewSpanRecorder() // in place of your exporter
	tel := must(telemetry.New(telemetry.WithTracerProvider(sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(recorder)))))

	// In the process that submits.
	s := must(session.New(g, session.WithDispatchers(tel.Dispatcher(), dispatcher.NewTask(), dispatcher.NewCallable())))
	defer s.Close()
	out := must(session.Submit(ctx, s, SendMail{}))

	// In the worker.
	ex := executor.NewGrid(g, executor.WithMiddleware(tel.Middleware()))
	executor.HandleNoResult(ex, func(context.Context, *task.Environment, SendMail) error { return nil })
	var worker sync.WaitGroup
	worker.Go(func() { check(ex.Run(ctx)) })
	must(out.Wait(ctx))
	stop()
	worker.Wait()

	spans := recorder.Ended()
	fmt.Println(spans[0].Name())
	fmt.Println(spans[1].Name(), "is its child:", spans[1].Parent().SpanID() == spans[0].SpanContext().SpanID())
	// Output:
	// submit mail.send
	// run mail.send is its child: true
}
