// Dispatcher submits ordinary values, which a dispatcher of its own takes and completes. They get
// the same Outcome as a task, so another session can wait for them.
package main

import (
	"context"
	"fmt"
	"log"

	"github.com/gridrun-go/gridrun/dispatcher"
	"github.com/gridrun-go/gridrun/grid/embedded"
	"github.com/gridrun-go/gridrun/session"
	"github.com/gridrun-go/gridrun/submission"
)

// Quote asks for a price. It is no task: it embeds nothing and has no methods.
type Quote struct {
	Item     string
	Quantity int
}

// priceList is a dispatcher that answers a Quote, in cents.
type priceList map[string]int

func (prices priceList) Dispatch(_ context.Context, offer *dispatcher.Offer) dispatcher.Decision {
	quote, ok := offer.Work().(Quote)
	if !ok {
		return dispatcher.Pass()
	}
	price, ok := prices[quote.Item]
	if !ok {
		return dispatcher.Abort(fmt.Errorf("no price for %q", quote.Item))
	}
	return dispatcher.Accept(func(context.Context) (int, error) {
		return price * quote.Quantity, nil // runs once the submission is stored; slow work belongs here
	})
}

func main() {
	ctx := context.Background()
	g := must(embedded.Open(ctx))
	defer g.Close()
	s := must(session.New(g))
	defer s.Close()
	if err := s.Dispatchers().Register(priceList{"tea": 350}); err != nil {
		log.Fatal(err)
	}

	outcome := must(session.Submit(ctx, s, submission.Value[int](Quote{Item: "tea", Quantity: 3})))
	fmt.Println("3 teas:", must(outcome.Wait(ctx)))

	other := must(session.New(g))
	defer other.Close()
	attached := must(session.AttachAny[int](ctx, other, outcome.ID()))
	fmt.Println("seen from another session:", must(attached.Wait(ctx)))

	_, err := session.Submit(ctx, s, submission.Value[int](Quote{Item: "cake", Quantity: 1}))
	fmt.Println("aborted:", err)
	_, err = session.Submit(ctx, s, submission.Value[int]("not a quote"))
	fmt.Println("passed by all:", err)
}

func must[T any](v T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return v
}
