// Writebehind sends trades to an event queue and writes them to a file, which is synced before each
// acknowledgement. With -redis it can be killed and run again: the file ends up with each trade once.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/gridrun-go/gridrun/admin"
	"github.com/gridrun-go/gridrun/event"
	"github.com/gridrun-go/gridrun/grid"
	"github.com/gridrun-go/gridrun/grid/embedded"
)

const queueName = "trades"

// Trade is one entry of a market feed.
type Trade struct {
	Number uint64
	Symbol string
	Shares int
}

// tradeAt stands in for a feed that can be read again from any point, as Resume requires.
func tradeAt(number uint64) Trade {
	symbols := []string{"ASH", "BIRCH", "CEDAR", "ELM", "OAK"}
	return Trade{Number: number, Symbol: symbols[number%uint64(len(symbols))], Shares: 1 + int(number%97)}
}

func main() {
	url := flag.String("redis", "", "the Redis `URL`; without it the grid is embedded")
	path := flag.String("file", "trades.jsonl", "the `file` to append to")
	trades := flag.Uint64("trades", 10_000, "the number of the feed's last trade")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	g, err := open(ctx, *url)
	if err == nil {
		err = errors.Join(run(ctx, g, *path, *trades), g.Close())
	}
	stop()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("trades 1 to %d are in %s\n", *trades, *path)
}

func open(ctx context.Context, url string) (*grid.Grid, error) {
	if url == "" {
		return embedded.Open(ctx)
	}
	return grid.Open(ctx, url)
}

func run(ctx context.Context, g *grid.Grid, path string, trades uint64) error {
	// One file wants one writer, so the queue is serial.
	queue, err := event.Open[Trade](ctx, g, queueName, event.WithSerial(1))
	if err != nil {
		return err
	}
	running, ctx := errgroup.WithContext(ctx)
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	j, err := openJournal(path, stop)
	if err != nil {
		return err
	}
	running.Go(func() error { return queue.Listen(ctx, j.write, event.WithManualAck(j.sync)) })
	running.Go(func() error {
		defer stop(nil)
		if err := send(ctx, queue, trades); err != nil {
			return err
		}
		return awaitEmpty(ctx, g)
	})
	err = running.Wait()
	return errors.Join(j.close(), err)
}

// send carries on from where the last sender of its name stopped.
func send(ctx context.Context, queue *event.Queue[Trade], last uint64) error {
	sender := queue.NewSender(event.WithSenderName("feed"))
	stored, err := sender.Resume(ctx)
	for number := stored + 1; number <= last && err == nil; number++ {
		trade := tradeAt(number)
		err = sender.Send(ctx, trade.Symbol, trade)
	}
	return errors.Join(err, sender.Close())
}

// awaitEmpty returns once every trade is acknowledged. A service would listen until it is stopped.
func awaitEmpty(ctx context.Context, g *grid.Grid) error {
	operator, err := admin.New(g)
	if err != nil {
		return err
	}
	for range time.Tick(50 * time.Millisecond) {
		queues, err := operator.EventQueues(ctx)
		if err != nil {
			return err
		}
		if !slices.ContainsFunc(queues, func(q admin.EventQueue) bool { return q.Name == queueName && q.Partitions[0].Backlog > 0 }) {
			break
		}
	}
	return nil
}
