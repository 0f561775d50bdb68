package conn

import (
	"context"
	"fmt"
	"time"

	"github.com/redis/go-redis/v9"
	"golang.org/x/sync/errgroup"
)

// checkWaitOnShards is checkWait for each primary of a Cluster that is up.
func (c *Conn) checkWaitOnShards(ctx context.Context) error {
	if !c.sharded || !c.ConfirmsReplication() {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	var checks errgroup.Group
	primaries, _ := c.Primaries(ctx)
	for node, partitions := range primaries {
		if !c.IsDown(partitions[0]) {
			checks.Go(func() error { return c.checkWait(ctx, node) })
		}
	}
	return checks.Wait()
}

// checkWait refuses a server that cannot wait for replicas, if that was asked for. A wait for none returns at once.
func (c *Conn) checkWait(ctx context.Context, node *redis.Client) error {
	if !c.ConfirmsReplication() {
		return nil
	}
	err := node.Do(ctx, "wait", 0, 1).Err()
	if code := replyCode(err); code != "ERR" && code != "NOPERM" { // any other failure shows in the next call
		return nil
	}
	return fmt.Errorf("gridrun: WithReplicaAcks needs the command WAIT, which %s refuses (%w): allow +wait, or drop the option if the service has none", c.target.Name, err)
}
