package session

import (
	"context"

	"github.com/gridrun-go/gridrun/internal/codec"
	"github.com/gridrun-go/gridrun/internal/store"
	"github.com/gridrun-go/gridrun/submission"
)

// tracker is what outcomes call. It implements work.Tracker.
type tracker struct{ *watcher }

func newTracker(s *store.Store) *tracker { return &tracker{newWatcher(s)} }

func (t *tracker) Values() codec.Values { return t.store.Conn().Values() }

func (t *tracker) Cancel(ctx context.Context, id string) error {
	if err := closedError(t.store); err != nil {
		return err
	}
	return t.store.Cancel(ctx, id)
}

func (t *tracker) Status(ctx context.Context, id string) (submission.Status, error) {
	snapshot, err := t.store.Get(ctx, id)
	if err != nil {
		return submission.Status{}, explain(t.store, err)
	}
	return snapshot.Status(), nil
}

func (t *tracker) Wait(ctx context.Context, id string) ([]byte, error) {
	ended := make(chan update, 1)
	f := &follower{id: id, finalOnly: true, deliver: func(u update) { ended <- u }}
	t.follow(ctx, f)
	t.read(f, nil)
	select {
	case u := <-ended:
		if u.lost != nil {
			return nil, u.lost
		}
		return u.snapshot.Result, u.snapshot.Err()
	case <-ctx.Done():
		t.unfollow(f)
		return nil, ctx.Err()
	}
}

func (t *tracker) Listen(ctx context.Context, id string, listen func(submission.Event)) error {
	l := newListener(ctx, t.store.Conn().Logger(), id, listen)
	f := &follower{id: id, deliver: l.push}
	first := make(chan error, 1)
	t.follow(ctx, f)
	t.read(f, first)

	var err error
	select {
	case err = <-first:
	case <-ctx.Done():
		err = ctx.Err()
	}
	if err != nil {
		t.unfollow(f)
		return explain(t.store, err)
	}
	l.start(context.AfterFunc(ctx, func() { t.unfollow(f) }))
	return nil
}

// listenFromStart follows the submissions that have listeners. The caller stores them, then calls started.
func (t *tracker) listenFromStart(ctx context.Context, subs []*store.Submission) (started func()) {
	var starts []func()
	for _, sub := range subs {
		for _, listen := range sub.Options.Listeners {
			sub.Mailbox = t.mailbox
			l := newListener(context.Background(), t.store.Conn().Logger(), sub.ID, listen)
			f := &follower{id: sub.ID, deliver: l.push, unborn: true}
			t.follow(ctx, f)
			starts = append(starts, func() {
				switch {
				case sub.Fate == store.Stored:
					t.beginAt(f, sub.Origin())
				case sub.Fate == store.Duplicate && sub.ExistingType == sub.Type:
					t.read(f, nil)
				default:
					t.unfollow(f)
					return
				}
				l.start(nil)
			})
		}
	}
	return func() {
		for _, start := range starts {
			start()
		}
	}
}
