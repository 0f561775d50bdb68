// Relay converts temperatures from one event queue into another. It acknowledges its input only
// after its output is flushed.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"

	"golang.org/x/sync/errgroup"

	"github.com/gridrun-go/gridrun/event"
	"github.com/gridrun-go/gridrun/grid"
	"github.com/gridrun-go/gridrun/grid/embedded"
)

var readings = []float64{20, 65, 100}

func toFahrenheit(celsius float64) float64 { return celsius*9/5 + 32 }

func main() {
	ctx := context.Background()
	g, err := embedded.Open(ctx) // in production: grid.Open(ctx, "redis://...")
	if err == nil {
		err = errors.Join(run(ctx, g, os.Stdout), g.Close())
	}
	if err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, g *grid.Grid, w io.Writer) error {
	in, err := event.Open[float64](ctx, g, "celsius")
	if err != nil {
		return err
	}
	out, err := event.Open[float64](ctx, g, "fahrenheit")
	if err != nil {
		return err
	}
	if err := send(ctx, in); err != nil {
		return err
	}

	ctx, stop := context.WithCancel(ctx)
	defer stop()
	running, ctx := errgroup.WithContext(ctx)
	running.Go(func() error { return relay(ctx, in, out, toFahrenheit) })
	running.Go(func() error {
		seen := map[string]bool{}
		return out.Listen(ctx, func(_ context.Context, b *event.Batch[float64]) error {
			for _, e := range b.Events {
				if origin := e.Metadata[originLabel]; !seen[origin] {
					seen[origin] = true
					fmt.Fprintf(w, "%s: %s is at %g °F\n", origin, e.Key, e.Value)
				}
			}
			if len(seen) == len(readings) {
				stop()
			}
			return nil
		})
	})
	return running.Wait()
}

func send(ctx context.Context, in *event.Queue[float64]) error {
	sender := in.NewSender(event.WithSenderName("probe"))
	for _, celsius := range readings {
		if err := sender.Send(ctx, "kettle", celsius); err != nil {
			return errors.Join(err, sender.Close())
		}
	}
	return sender.Close()
}
