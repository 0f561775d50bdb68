// Package conn runs Lua scripts on the partitions of a namespace and listens to their channels.
// It hides the differences between a single Redis, Sentinel and Cluster, and rides out brief outages.
package conn

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/gridrun-go/gridrun/internal/codec"
	"github.com/gridrun-go/gridrun/internal/conn/pubsub"
	"github.com/gridrun-go/gridrun/internal/crypt"
	"github.com/gridrun-go/gridrun/internal/propagate"
)

// Conn is an open namespace. It is safe for concurrent use.
type Conn struct {
	cfg     Config
	target  Target
	client  redis.UniversalClient
	cluster *redis.ClusterClient // client again, or nil if it is of another kind

	// sharded says that the server is a Cluster node. A cluster client need not point at one.
	sharded bool
	absent  bool
	// channelSuffix keeps numbered databases apart: they share one space of channels.
	channelSuffix string
	header        any // ARGV[1] of Run, boxed once
	partitions    []partition
	replicas      replicaClients
	hub           pubsub.Hub // nil until the namespace is open
	writers       sync.Pool  // of *Writer, for Write
	health        health
	known         knownFormat
	denials       denials
	replication   *Outages

	ctx       context.Context
	cancel    context.CancelCauseFunc
	closeOnce sync.Once
}

// Open connects to target, checks that the server will do, and opens or creates the namespace.
func Open(ctx context.Context, target Target, cfg Config) (*Conn, error) {
	c := &Conn{cfg: cfg, target: target}
	c.ctx, c.cancel = context.WithCancelCause(context.Background())
	if err := c.open(ctx); err != nil {
		_ = c.Close() // the first error says more
		return nil, err
	}
	return c, nil
}

func (c *Conn) open(ctx context.Context) error {
	expected := cmp.Or(c.cfg.Partitions, defaultPartitions)
	c.connect(expected)
	c.learnSlots(ctx)
	if err := c.checkServer(ctx); err != nil {
		return err
	}
	count, err := c.ensureMeta(ctx, expected)
	if err != nil {
		return err
	}
	if c.cfg.Partitions != 0 && count != c.cfg.Partitions {
		return fmt.Errorf("gridrun: namespace %q has %d partitions, but WithPartitions asks for %d: drop the option or use a new namespace",
			c.cfg.Namespace, count, c.cfg.Partitions)
	}
	if count > expected && !c.target.borrowed {
		_ = c.client.Close() // its pool is too small, and cannot grow
		c.connect(count)
		c.learnSlots(ctx)
	}

	c.partitions = newPartitions(c.cfg.Namespace, count)
	c.hub = c.newHub()
	c.replication = c.NewOutages("waiting for replicas")
	c.header = "PUBLISH" + c.channelSuffix
	if c.sharded {
		c.header = "SPUBLISH"
	}
	c.watchHealth(ctx)
	c.warnOfEviction(ctx)
	c.readRights(ctx)
	return cmp.Or(c.checkWaitOnShards(ctx), c.checkSandbox(ctx))
}

// connect makes a client with room for a submit, a claim and a completion on every partition at once.
func (c *Conn) connect(partitions int) {
	const spare = 16 // for upkeep and inspection
	c.client = c.target.NewClient(3*partitions + spare)
	c.cluster, _ = c.client.(*redis.ClusterClient)
}

// Close ends every subscription and closes the client, unless it is a user's own.
// Later calls do nothing.
func (c *Conn) Close() error {
	var err error
	c.closeOnce.Do(func() {
		c.cancel(ErrClosed)
		if !c.target.borrowed {
			err = c.client.Close()
		}
		c.replicas.close()
		if c.hub != nil {
			c.hub.Wait()
		}
		c.health.wait()
		if c.target.Stop != nil {
			c.target.Stop()
		}
	})
	if err != nil {
		return fmt.Errorf("gridrun: closing the connections to %s: %w", c.target.Name, err)
	}
	return nil
}

// Namespace returns the namespace's name as the user gave it.
func (c *Conn) Namespace() string { return c.cfg.Namespace }

// Partitions returns the number of partitions. They are numbered from zero.
func (c *Conn) Partitions() int { return len(c.partitions) }

// Prefix returns the start of every key and channel of a partition, hash tag included.
func (c *Conn) Prefix(partition int) string { return c.partitions[partition].prefix }

// Logger returns the user's logger.
func (c *Conn) Logger() *slog.Logger { return c.cfg.Logger }

// Values returns the encoder of payloads, results and checkpoints.
func (c *Conn) Values() codec.Values { return c.cfg.Values }

// HistoryInterval returns the time between two samples of history.
func (c *Conn) HistoryInterval() time.Duration { return c.cfg.HistoryInterval }

// Keys returns the keys for encrypting values. It is nil if there are none, and can be used all the same.
func (c *Conn) Keys() *crypt.Keys { return c.cfg.Keys }

// Propagators returns the grid's propagators.
func (c *Conn) Propagators() propagate.List { return c.cfg.Propagators }

// PollInterval returns the pace of the slow polls that cover lost messages.
func (c *Conn) PollInterval() time.Duration { return c.cfg.PollInterval }

// Context returns a context that ends, with cause ErrClosed, when the grid is closed.
func (c *Conn) Context() context.Context { return c.ctx }

// Client returns the underlying client, for commands that need no script.
func (c *Conn) Client() redis.UniversalClient { return c.client }
