package session

import (
	"context"
	"fmt"
	"reflect"
	"time"

	"github.com/gridrun-go/gridrun/dispatcher"
	"github.com/gridrun-go/gridrun/internal/store"
	"github.com/gridrun-go/gridrun/internal/work"
	"github.com/gridrun-go/gridrun/submission"
)

// minRetryDelay keeps a dispatcher that asks for no delay from spinning.
const minRetryDelay = time.Millisecond

// accepted is work that a dispatcher has taken.
type accepted struct {
	store.Submission
	local   *work.Local
	content *work.Content[submission.Event]
}

func (a *accepted) settle(err error) {
	if a.content.Settled != nil {
		if a.Fate == store.Stored || a.Fate == store.Duplicate {
			err = nil
		}
		a.content.Settled(a.ID, err)
	}
}

// dispatch offers w to the chain until it is accepted or refused.
func (s *ProcessingSession) dispatch(ctx context.Context, w any, result reflect.Type, options []submission.Option) (_ *accepted, err error) {
	content, err := s.describe(w, result, options)
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			(&accepted{content: content}).settle(err)
		}
	}()
	offer := (*dispatcher.Offer)(work.NewOffer(content))
	for {
		if err := closedError(s.store); err != nil {
			return nil, err
		}
		switch answer := work.Decision(s.chain.Dispatch(ctx, offer)).Answer(); answer.Verdict {
		case work.Accept:
			if answer.Local != nil {
				if err := checkLocal(content, answer.Local); err != nil {
					return nil, err
				}
			}
			return &accepted{store.Submission{Type: content.Type, Payload: answer.Payload, Options: &content.Options}, answer.Local, content}, nil
		case work.Abort:
			return nil, answer.Err
		case work.Pass:
			return nil, fmt.Errorf("%w, of type %q: register one that takes it", submission.ErrNotAccepted, content.Type)
		case work.RetryLater:
			select {
			case <-time.After(max(answer.Delay, minRetryDelay)):
			case <-s.store.Context().Done():
			case <-ctx.Done():
				return nil, fmt.Errorf("gridrun: no dispatcher had room for work of type %q: %w", content.Type, ctx.Err())
			}
		}
	}
}

// describe checks w, and adds up its own options and the caller's.
func (s *ProcessingSession) describe(w any, result reflect.Type, options []submission.Option) (*work.Content[submission.Event], error) {
	content := &work.Content[submission.Event]{Work: w, Result: result, Values: s.store.Conn().Values()}
	if wrapper, ok := w.(interface{ Unwrap() work.Wrapped }); ok {
		wrapped := wrapper.Unwrap()
		content.Kind, content.Work, content.Call = wrapped.Kind, wrapped.Work, wrapped.Call
	}
	if work.IsNil(content.Work) {
		return nil, fmt.Errorf("gridrun: cannot submit nil work (%T)", content.Work)
	}
	var err error
	if content.Type, err = typeName(content); err != nil {
		return nil, err
	}
	o := &content.Options
	if err := work.Gather(o, content.Work, options); err != nil {
		return nil, err
	}
	o.Policy.Session = s.name
	return content, nil
}

func typeName(content *work.Content[submission.Event]) (string, error) {
	switch content.Kind {
	case work.KindFunc:
		return work.FuncType, nil
	case work.KindValue:
		return reflect.TypeOf(content.Work).String(), nil
	}
	return work.TypeName(content.Work)
}
