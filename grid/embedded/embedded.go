// Package embedded runs a grid inside the process, for trying gridrun out and for tests.
// It needs no Redis and opens no port. Its state is in memory and ends with the grid.
package embedded

import (
	"context"
	"errors"

	"github.com/redis/go-redis/v9"

	"github.com/gridrun-go/gridrun/grid"
	"github.com/gridrun-go/gridrun/internal/conn"
)

// Open starts an empty in-process grid that shares nothing with any other. Closing the grid stops it.
func Open(ctx context.Context, opts ...grid.Option) (*grid.Grid, error) {
	cfg, err := conn.NewConfig(opts)
	if err != nil {
		return nil, err
	}
	if cfg.ReplicaAcks > 0 {
		return nil, errors.New("gridrun: the embedded grid has no replicas: drop WithReplicaAcks")
	}
	s, err := startServer()
	if err != nil {
		return nil, err
	}
	target := conn.Single("the embedded Redis", redis.Options{
		Addr:            "embedded",
		Dialer:          s.dial,
		DisableIdentity: true,
		ReadTimeout:     -1, // no reply is ever lost, and a resend would only add to a busy server's queue
	})
	target.Stop = s.stop
	c, err := conn.Open(ctx, target, cfg)
	return (*grid.Grid)(c), err
}
