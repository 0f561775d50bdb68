// Worker is a worker binary to copy and deploy. It drains on SIGTERM or an interrupt, and stops at
// once on a second one. It serves /healthz for liveness, /readyz for readiness and /metrics for Prometheus.
//
//	GRIDRUN_REDIS=redis://localhost:6379 go run ./examples/worker
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"net"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/gridrun-go/gridrun/executor"
	"github.com/gridrun-go/gridrun/grid"
)

func main() {
	// The variable is not the flag's default, or -help would print its password.
	url := flag.String("redis", "", "Redis `URL` (default $GRIDRUN_REDIS)")
	namespace := flag.String("namespace", "default", "the grid's `name`")
	health := flag.String("health", "127.0.0.1:8081", "`address` of the health checks and metrics")
	concurrency := flag.Int("concurrency", 16, "handlers at once")
	grace := flag.Duration("grace", 20*time.Second, "how long handlers get to finish when stopping")
	flag.Parse()
	if flag.NArg() > 0 {
		fmt.Fprintln(os.Stderr, "worker takes only flags: give the URL with -redis")
		os.Exit(2)
	}
	slog.SetDefault(slog.New(slog.NewJSONHandler(os.Stdout, nil)))

	err := run(cmp.Or(*url, os.Getenv("GRIDRUN_REDIS")), *namespace, *health,
		executor.WithConcurrency(*concurrency), executor.WithGracePeriod(*grace))
	if err != nil {
		slog.Error("worker failed", "error", err)
		os.Exit(1)
	}
}

func run(url, namespace, healthAddr string, options ...executor.Option) error {
	if url == "" {
		return errors.New("no Redis URL: pass -redis or set GRIDRUN_REDIS")
	}
	signalled, restoreSignals := signal.NotifyContext(context.Background(), syscall.SIGTERM, os.Interrupt)
	defer restoreSignals()
	ctx, drain := context.WithCancel(context.Background())
	defer drain()
	context.AfterFunc(signalled, func() {
		restoreSignals() // first, so that any signal to a draining worker kills it
		drain()
	})

	g, err := grid.Open(ctx, url, grid.WithNamespace(namespace))
	if err != nil {
		return err
	}
	defer g.Close()

	tel, err := instrument(g, prometheus.DefaultRegisterer)
	if err != nil {
		return err
	}

	listener, err := net.Listen("tcp", healthAddr)
	if err != nil {
		return fmt.Errorf("cannot serve health checks, choose another -health address: %w", err)
	}
	server := healthServer(g, ctx.Done())
	defer server.Close()
	go server.Serve(listener) //nolint:errcheck // if it ends early, the liveness probe says so

	ex := executor.NewGrid(g, append(options, executor.WithMiddleware(tel.Middleware()))...)
	executor.Handle(ex, sleep)
	slog.Info("worker starting", "health", listener.Addr().String(), "namespace", namespace)
	return ex.Run(ctx)
}
