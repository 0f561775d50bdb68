package event

import (
	"context"
	"errors"
	"reflect"
	"slices"

	"github.com/gridrun-go/gridrun/dispatcher"
	"github.com/gridrun-go/gridrun/internal/work"
	"github.com/gridrun-go/gridrun/submission"
)

// NewDispatcher returns a dispatcher that accepts a submission.Value[event.ID] whose value is a T, and
// passes all other work. It sends the value under the submission's key, with its attributes as metadata
// and the given options. The outcome is done, with the event's ID, once the event is stored; cancelling
// it does not take the event back.
func NewDispatcher[T any](sender *Sender[T], options ...SendOption) dispatcher.Dispatcher {
	return dispatcher.Func(func(_ context.Context, offer *dispatcher.Offer) dispatcher.Decision {
		value, ok := offer.Work().(T)
		if !ok || (*work.Offer[submission.Event])(offer).Content().Kind != work.KindValue {
			return dispatcher.Pass()
		}
		var id ID
		var sendErr error
		var stored *flush
		return dispatcher.Decision(work.Decide(work.Answer{Verdict: work.Accept, Local: &work.Local{
			Result: reflect.TypeFor[ID](),
			InOrder: func(ctx context.Context) {
				id, sendErr = sender.send(ctx, offer.Key(), value, append([]SendOption{WithMetadata(offer.Attributes())}, options...))
				stored = sender.outbox.watch()
			},
			Call: func(ctx context.Context) (any, error) {
				if sendErr != nil {
					return nil, sendErr
				}
				// The sender goes on trying through an outage, so the outcome waits with it.
				err := sender.outbox.await(ctx, stored)
				for err != nil && ctx.Err() == nil && sender.outbox.ctx.Err() == nil {
					err = sender.Flush(ctx)
				}
				if flushErr, ok := errors.AsType[*FlushError](err); ok && !slices.Contains(flushErr.Unconfirmed, id) {
					err = nil
				}
				return id, err
			},
		}}))
	})
}
