package main

import (
	"context"
	"fmt"
	"time"
)

func init() { workloads["events"] = events }

const (
	eventsPerTask = 5 // 1,000,000 events at the default size
	eventKeys     = 1000
	eventsFigure  = "events (peers: tasks) end to end, /s"
)

// A streamer is a system that has event queues.
type streamer interface {
	// sendEvents sends n events, spread evenly over the keys, and flushes, while nothing listens.
	sendEvents(ctx context.Context, n, keys int) (time.Duration, error)
	// receiveEvents times one listener from its start until the nth acknowledgement is stored.
	receiveEvents(ctx context.Context, n, keys int) (time.Duration, error)
}

// events is end to end through an event queue. A system that has none runs its tasks end to end.
func events(ctx context.Context, _ *server, sys system, tasks int) ([]figure, error) {
	s, ok := sys.(streamer)
	if !ok {
		rate, err := endToEnd(ctx, sys, tasks, sys.submit)
		return []figure{{eventsFigure, rate}}, err
	}
	n := tasks * eventsPerTask
	send, err := s.sendEvents(ctx, n, eventKeys)
	if err != nil {
		return nil, fmt.Errorf("send: %w", err)
	}
	receive, err := s.receiveEvents(ctx, n, eventKeys)
	if err != nil {
		return nil, fmt.Errorf("receive: %w", err)
	}
	return []figure{
		{eventsFigure, float64(n) / (send + receive).Seconds()},
		{"send, events/s", float64(n) / send.Seconds()},
		{"receive, events/s", float64(n) / receive.Seconds()},
	}, nil
}
