package main

import "context"

func init() { workloads["roundtrip"] = roundTrip }

const maxTrips = 1000

// roundTrip measures how long the caller of an idle system waits for one result.
func roundTrip(ctx context.Context, _ *server, sys system, tasks int) ([]figure, error) {
	times, err := sys.roundTrips(ctx, min(tasks, maxTrips))
	if err != nil {
		return nil, err
	}
	millis := make([]float64, len(times))
	for i, t := range times {
		millis[i] = t.Seconds() * 1e3
	}
	return []figure{
		{"round trip p50, ms", quantile(millis, 0.5)},
		{"round trip p99, ms", quantile(millis, 0.99)},
		{"round trips timed", float64(len(times))},
	}, nil
}
