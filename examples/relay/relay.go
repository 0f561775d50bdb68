package main

import (
	"context"
	"errors"

	"github.com/gridrun-go/gridrun/event"
)

// originLabel holds the input's ID. An input that is relayed twice becomes two events with IDs of
// their own, so only this label shows that one is a repeat.
const originLabel = "origin"

// relay sends each event of in, converted, to out until ctx ends. Flush is what acknowledges the
// input, so an event is in at least one of the queues whenever the process dies.
func relay[In, Out any](ctx context.Context, in *event.Queue[In], out *event.Queue[Out], convert func(In) Out, options ...event.ListenOption) error {
	sender := out.NewSender()
	err := in.Listen(ctx, func(ctx context.Context, b *event.Batch[In]) error {
		for _, e := range b.Events {
			origin := event.WithMetadata(map[string]string{originLabel: e.ID.String()})
			if err := sender.Send(ctx, e.Key, convert(e.Value), origin, event.WithPossibleDuplicate(e.PossibleDuplicate)); err != nil {
				return e.Fail(err)
			}
		}
		return nil
	}, append(options, event.WithManualAck(sender.Flush))...)
	return errors.Join(err, sender.Close())
}
