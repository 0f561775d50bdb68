package session

import (
	"context"
	"fmt"
	"time"

	"github.com/gridrun-go/gridrun/dispatcher"
	"github.com/gridrun-go/gridrun/internal/store"
	"github.com/gridrun-go/gridrun/internal/work"
	"github.com/gridrun-go/gridrun/submission"
)

// minRetryDelay keeps a dispatcher that asks for no delay from spinning.
const minRetryDelay = time.Millisecond

// dispatch offers w to the chain until it is accepted or refused.
func (s *ProcessingSession) dispatch(ctx context.Context, w any, options []submission.Option) (*store.Submission, error) {
	content, err := s.describe(w, options)
	if err != nil {
		return nil, err
	}
	offer := (*dispatcher.Offer)(work.NewOffer(content))
	for {
		if err := closedError(s.store); err != nil {
			return nil, err
		}
		switch answer := work.Decision(s.chain.Dispatch(ctx, offer)).Answer(); answer.Verdict {
		case work.Accept:
			return &store.Submission{Type: content.Type, Payload: answer.Payload, Options: &content.Options}, nil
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
func (s *ProcessingSession) describe(w any, options []submission.Option) (*work.Content[submission.Event], error) {
	if work.IsNil(w) {
		return nil, fmt.Errorf("gridrun: cannot submit nil work (%T)", w)
	}
	content := &work.Content[submission.Event]{Work: w, Values: s.store.Conn().Values()}
	task, isTask := w.(work.Task)
	if !isTask {
		return nil, fmt.Errorf("gridrun: %T is not a task: give it a method Type() string, with the receiver that you submit", w)
	}
	content.Type = task.Type()
	if err := work.CheckLabel("task type", content.Type); err != nil {
		return nil, fmt.Errorf("%w (%T)", err, w)
	}
	if own, ok := w.(interface{ SubmitOptions() []submission.Option }); ok {
		if err := apply(&content.Options, own.SubmitOptions()); err != nil {
			return nil, err
		}
	}
	return content, apply(&content.Options, options)
}

func apply(to *work.Options[submission.Event], options []submission.Option) error {
	for _, option := range options {
		if option == nil {
			continue
		}
		if err := option(to); err != nil {
			return err
		}
	}
	return nil
}
