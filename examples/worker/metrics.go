package main

import (
	"github.com/prometheus/client_golang/prometheus"
	otelprometheus "go.opentelemetry.io/otel/exporters/prometheus"
	"go.opentelemetry.io/otel/sdk/metric"

	"github.com/gridrun-go/gridrun/grid"
	"github.com/gridrun-go/gridrun/telemetry"
)

// instrument adds gridrun's metrics to a Prometheus registry. For spans, give it a tracer provider too.
func instrument(g *grid.Grid, registry prometheus.Registerer) (*telemetry.Telemetry, error) {
	exporter, err := otelprometheus.New(otelprometheus.WithRegisterer(registry), otelprometheus.WithoutScopeInfo())
	if err != nil {
		return nil, err
	}
	tel, err := telemetry.New(telemetry.WithMeterProvider(metric.NewMeterProvider(metric.WithReader(exporter))))
	if err != nil {
		return nil, err
	}
	_, err = tel.Observe(g) // until the process ends
	return tel, err
}
