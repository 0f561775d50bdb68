package event_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"log/slog"
	"time"

	"github.com/gridrun-go/gridrun/admin"
	"github.com/gridrun-go/gridrun/event"
	"github.com/gridrun-go/gridrun/grid"
	"github.com/gridrun-go/gridrun/grid/embedded"
	"github.com/gridrun-go/gridrun/session"
	"github.com/gridrun-go/gridrun/submission"
)

func Example() {
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	g := orExit(embedded.Open(ctx))
	defer g.Close()
	prices := orExit(event.Open[int](ctx, g, "prices"))

	sender := prices.NewSender()
	check(sender.Send(ctx, "OAK", 101))
	check(sender.Send(ctx, "OAK", 99))
	check(sender.Close()) // flushes

	check(prices.Listen(ctx, func(_ context.Context, b *event.Batch[int]) error {
		for _, e := range b.Events {
			fmt.Println(e.Key, e.Value, e.PossibleDuplicate)
		}
		stop()
		return nil // acknowledges the batch
	}))
	// Output:
	// OAK 101 false
	// OAK 99 false
}

func ExampleWithManualAck() {
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	g := orExit(embedded.Open(ctx))
	defer g.Close()
	prices := orExit(event.Open[int](ctx, g, "prices"))
	sender := prices.NewSender()
	check(sender.Send(ctx, "OAK", 101))
	check(sender.Send(ctx, "OAK", 99))
	check(sender.Close())

	var pending []int
	collect := func(_ context.Context, b *event.Batch[int]) error {
		pending = append(pending, b.Events[0].Value)
		return nil // acknowledges nothing
	}
	save := func(context.Context) error {
		fmt.Println("saved", pending)
		pending = nil
		stop()
		return nil // acknowledges both batches
	}
	check(prices.Listen(ctx, collect, event.WithBatch(1, 0), event.WithManualAck(save), event.WithAckDue(2, time.Minute)))
	// Output: saved [101 99]
}

func ExampleEvent_Fail() {
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	g := orExit(embedded.Open(ctx, grid.WithLogger(slog.New(slog.DiscardHandler))))
	defer g.Close()
	prices := orExit(event.Open[int](ctx, g, "prices"))
	sender := prices.NewSender()
	check(sender.Send(ctx, "OAK", -1))
	check(sender.Send(ctx, "OAK", 99))
	check(sender.Close())

	check(prices.Listen(ctx, func(_ context.Context, b *event.Batch[int]) error {
		for _, e := range b.Events {
			if e.Value < 0 {
				return e.Fail(errors.New("negative price"))
			}
			fmt.Println("handled", e.Value)
		}
		stop()
		return nil
	}, event.WithFailurePolicy(1, event.DeadLetter)))

	for letter, err := range orExit(admin.New(g)).DeadLetters(context.Background(), "prices") {
		check(err)
		fmt.Println("dead letter:", letter.Key, letter.Cause)
	}
	// Output:
	// handled 99
	// dead letter: OAK negative price
}

func ExampleSender_Resume() {
	ctx := context.Background()
	g := orExit(embedded.Open(ctx))
	defer g.Close()
	prices := orExit(event.Open[int](ctx, g, "prices"))

	feed := []int{101, 99, 104}
	for _, stopAt := range []int{2, 3} { // two runs of one program
		sender := prices.NewSender(event.WithSenderName("feed"))
		stored := orExit(sender.Resume(ctx))
		for _, price := range feed[stored:stopAt] {
			check(sender.Send(ctx, "OAK", price))
		}
		check(sender.Close())
		fmt.Println("sent", feed[stored:stopAt])
	}
	// Output:
	// sent [101 99]
	// sent [104]
}

func ExampleNewDispatcher() {
	ctx := context.Background()
	g := orExit(embedded.Open(ctx))
	defer g.Close()
	sender := orExit(event.Open[int](ctx, g, "prices")).NewSender(event.WithSenderName("shop"))
	defer sender.Close()
	s := orExit(session.New(g))
	defer s.Close()
	check(s.Dispatchers().Register(event.NewDispatcher(sender)))

	out := orExit(session.Submit(ctx, s, submission.Value[event.ID](101), submission.WithKey("OAK")))
	fmt.Println(out.Wait(ctx))
	// Output: shop/1 <nil>
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func orExit[T any](value T, err error) T {
	check(err)
	return value
}
