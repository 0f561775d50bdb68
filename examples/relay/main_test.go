package main

import (
	"context"
	"errors"
	"log"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gridrun-go/gridrun/event"
	"github.com/gridrun-go/gridrun/grid"
	"github.com/gridrun-go/gridrun/internal/gridtest"
)

func TestMain(m *testing.M) { gridtest.Main(m, map[string]func(){"relay": relayProcess}) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func relayProcess() {
	ctx := context.Background()
	g := must(grid.Open(ctx, os.Getenv("RELAY_REDIS")))
	in, out := must(event.Open[int](ctx, g, "in")), must(event.Open[int](ctx, g, "out"))
	log.Fatal(relay(ctx, in, out, func(n int) int { return n },
		event.WithLease(time.Second), event.WithBatch(50, 0), event.WithAckDue(200, time.Second)))
}

func TestReadingsComeOutConvertedAndInOrder(t *testing.T) {
	t.Parallel()
	const want = `probe/1: kettle is at 68 °F
probe/2: kettle is at 149 °F
probe/3: kettle is at 212 °F
`
	gridtest.Each(t, func(t *testing.T, b *gridtest.Backend) {
		ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
		defer cancel()
		var got strings.Builder
		if err := run(ctx, b.Open(), &got); err != nil || got.String() != want {
			t.Errorf("run returned %v and printed\n%swant\n%s", err, &got, want)
		}
	})
}

func TestKilledRelayLosesNothingThatItHadNotFlushed(t *testing.T) {
	t.Parallel()
	const events, killAt = 1000, 300
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	var listening sync.WaitGroup
	defer listening.Wait()
	defer cancel()
	url := gridtest.StartRedis(t).URL()
	g := gridtest.Open(t, url)
	in := must(event.Open[int](ctx, g, "in"))
	// The cap keeps output in the relay's memory, where the kill destroys it.
	out := must(event.Open[int](ctx, g, "out", event.WithMaxBacklog(50)))
	sender := in.NewSender()
	var err error
	for n := range events {
		err = errors.Join(err, sender.Send(ctx, "key", n))
	}
	if err := errors.Join(err, sender.Close()); err != nil {
		t.Fatal(err)
	}

	arrivals := make(chan int)
	listening.Go(func() {
		err := out.Listen(ctx, func(ctx context.Context, b *event.Batch[int]) error {
			for _, e := range b.Events {
				select {
				case arrivals <- e.Value:
				case <-ctx.Done():
					return ctx.Err()
				}
			}
			return nil
		})
		if err != nil {
			t.Error(err)
		}
	})
	env := map[string]string{"RELAY_REDIS": url}
	first := gridtest.StartProcess(t, "relay", env)
	for next := 0; next < events; {
		switch n := gridtest.Receive(t, arrivals); {
		case n > next:
			t.Fatalf("event %d arrived before event %d", n, next)
		case n == next:
			if next++; next == killAt {
				first.Kill()
				gridtest.StartProcess(t, "relay", env)
			}
		}
	}
}
