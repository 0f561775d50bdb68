package main

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/gridrun-go/gridrun/event"
)

// journal is a file of trades, a line of JSON each. It needs no lock, because the queue never calls
// write and sync at once.
type journal struct {
	file   *os.File
	buffer *bufio.Writer
	last   uint64 // trades arrive in order, so any up to here is a repeat
	failed error
	stop   context.CancelCauseFunc
}

// openJournal returns a journal that calls stop if the file fails.
func openJournal(path string, stop context.CancelCauseFunc) (*journal, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	j := &journal{file: file, buffer: bufio.NewWriter(file), stop: stop}
	if err := j.findEnd(); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return j, nil
}

// findEnd notes the last trade. It drops a line that a crash cut short, which was never acknowledged.
func (j *journal) findEnd() error {
	var size int64
	for lines := bufio.NewReader(j.file); ; {
		line, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			return j.file.Truncate(size)
		} else if err != nil {
			return err
		}
		var trade Trade
		if err := json.Unmarshal(line, &trade); err != nil {
			return fmt.Errorf("%s is not a file of trades, so choose another with -file: %w", j.file.Name(), err)
		}
		j.last, size = trade.Number, size+int64(len(line))
	}
}

func (j *journal) write(_ context.Context, b *event.Batch[Trade]) error {
	lines := json.NewEncoder(j.buffer)
	for _, e := range b.Events {
		if e.Value.Number <= j.last {
			continue
		}
		if err := j.check(lines.Encode(e.Value)); err != nil {
			return err
		}
		j.last = e.Value.Number
	}
	return nil
}

// sync's nil return acknowledges all that write has been given.
func (j *journal) sync(context.Context) error {
	return j.check(errors.Join(j.buffer.Flush(), j.file.Sync()))
}

// check makes the first failure final: after a failed sync, a later one that succeeds proves nothing.
func (j *journal) check(err error) error {
	if j.failed == nil && err != nil {
		j.failed = err
		j.stop(err)
	}
	return j.failed
}

func (j *journal) close() error { return errors.Join(j.failed, j.file.Close()) }
