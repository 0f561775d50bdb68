package main

import (
	"context"
	"log/slog"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/gridrun-go/gridrun/grid"
)

const probeTimeout = 2 * time.Second

func healthServer(g *grid.Grid, draining <-chan struct{}) *http.Server {
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.Handler())
	// Liveness ignores Redis: a worker outlasts an outage, and a restart would only interrupt its tasks.
	mux.HandleFunc("GET /healthz", func(http.ResponseWriter, *http.Request) {})
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, r *http.Request) {
		select {
		case <-draining:
			http.Error(w, "draining", http.StatusServiceUnavailable)
			return
		default:
		}
		ctx, cancel := context.WithTimeout(r.Context(), probeTimeout)
		defer cancel()
		if err := g.Ping(ctx); err != nil {
			slog.Warn("worker not ready", "error", err)
			http.Error(w, "Redis is unavailable", http.StatusServiceUnavailable)
		}
	})
	return &http.Server{Handler: mux, ReadHeaderTimeout: probeTimeout}
}
