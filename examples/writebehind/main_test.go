package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/gridrun-go/gridrun/event"
	"github.com/gridrun-go/gridrun/internal/gridtest"
)

func TestMain(m *testing.M) { gridtest.Main(m, nil) }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func linesThrough(t *testing.T, last uint64) []byte {
	t.Helper()
	var lines bytes.Buffer
	for i := range last {
		check(t, json.NewEncoder(&lines).Encode(tradeAt(i+1)))
	}
	return lines.Bytes()
}

func TestFileHasEachTradeOnceAfterACrash(t *testing.T) {
	t.Parallel()
	gridtest.Each(t, func(t *testing.T, b *gridtest.Backend) {
		ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
		defer cancel()
		g, path := b.Open(), filepath.Join(t.TempDir(), "trades.jsonl")

		// What a crash leaves: 300 trades stored, none acknowledged, and the 100th half written.
		queue, err := event.Open[Trade](ctx, g, queueName, event.WithSerial(1))
		check(t, err)
		check(t, send(ctx, queue, 300))
		written := linesThrough(t, 100)
		check(t, os.WriteFile(path, written[:len(written)-9], 0o600))

		check(t, run(ctx, g, path, 1000))
		got, err := os.ReadFile(path)
		check(t, err)
		if !bytes.Equal(got, linesThrough(t, 1000)) {
			t.Errorf("the file's %d lines are not trades 1 to 1000", bytes.Count(got, []byte("\n")))
		}
	})
}

func TestJournalThatCannotSyncRefusesToAcknowledge(t *testing.T) {
	t.Parallel()
	ctx, stop := context.WithCancelCause(t.Context())
	defer stop(nil)
	j, err := openJournal(filepath.Join(t.TempDir(), "trades.jsonl"), stop)
	check(t, err)
	check(t, j.write(ctx, &event.Batch[Trade]{Events: []event.Event[Trade]{{Value: tradeAt(1)}}}))
	check(t, j.file.Close())
	if err := j.sync(ctx); !errors.Is(err, os.ErrClosed) || !errors.Is(context.Cause(ctx), os.ErrClosed) {
		t.Errorf("sync returned %v and stopped the listener with %v", err, context.Cause(ctx))
	}
}
