package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"github.com/gridrun-go/gridrun/executor"
	"github.com/gridrun-go/gridrun/grid"
	"github.com/gridrun-go/gridrun/task"
)

// CountDirectory is the task: count the words in some files of one directory.
// Its state and its result are both a Tally, the first unfinished.
type CountDirectory struct {
	task.Resumes[Tally, Tally]
	Path  string
	Files []string
}

// Type tells workers which handler to run.
func (CountDirectory) Type() string { return "wordcount.directory" }

// Tally is a count over some files.
type Tally struct {
	Files       int // as a task's state, also the index of its next file
	Words       int
	Frequencies map[string]int

	Resumed            int // tasks whose last run began at a checkpoint
	PossibleDuplicates int // tasks whose last run may have repeated work
}

// longestRanked keeps the blobs in binary files out of Frequencies. They still count as words.
const longestRanked = 100

// counter is the worker's side of the example.
type counter struct {
	concurrency     int
	lease           time.Duration // how long the tasks of a dead worker wait to be taken over
	checkpointWords int           // a checkpoint costs a round trip, so small files share one
	open            func(path string) (*os.File, error)
}

func newCounter() counter {
	return counter{
		concurrency:     2 * runtime.GOMAXPROCS(0),
		lease:           5 * time.Second,
		checkpointWords: 250_000,
		open:            os.Open,
	}
}

// serve runs tasks until ctx ends.
func (c counter) serve(ctx context.Context, g *grid.Grid) error {
	worker := executor.NewGrid(g, executor.WithConcurrency(c.concurrency), executor.WithLease(c.lease))
	executor.HandleResumable(worker, c.countDirectory)
	return worker.Run(ctx)
}

func (c counter) countDirectory(ctx context.Context, env *task.ResumableEnvironment[Tally], dir CountDirectory) (Tally, error) {
	tally := &env.State
	if env.Resuming() {
		tally.Resumed = 1
	}
	if env.PossibleDuplicate() {
		// Harmless here: words counted after the last checkpoint were lost with it.
		tally.PossibleDuplicates = 1
	}
	if tally.Frequencies == nil {
		tally.Frequencies = map[string]int{}
	}
	saved := tally.Words
	for _, name := range dir.Files[tally.Files:] {
		select {
		case <-ctx.Done():
			return Tally{}, ctx.Err()
		case <-env.Draining():
			return Tally{}, env.Yield(0) // another worker goes on from here
		default:
		}
		if tally.Words-saved >= c.checkpointWords {
			if err := env.Checkpoint(ctx); err != nil {
				return Tally{}, err
			}
			saved = tally.Words
		}
		if err := c.countFile(filepath.Join(dir.Path, name), tally); err != nil {
			return Tally{}, task.Permanent(unreadable(err))
		}
		env.ReportProgress(tally.Files, len(dir.Files), "")
	}
	return *tally, nil
}

func (c counter) countFile(path string, tally *Tally) error {
	file, err := c.open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return tally.read(file)
}

func (t *Tally) read(file io.Reader) error {
	words := bufio.NewScanner(file)
	words.Buffer(nil, math.MaxInt)
	words.Split(bufio.ScanWords)
	for words.Scan() {
		t.Words++
		if len(words.Bytes()) <= longestRanked {
			t.Frequencies[words.Text()]++
		}
	}
	t.Files++
	return words.Err()
}

func (t *Tally) add(other Tally) {
	t.Files += other.Files
	t.Words += other.Words
	t.Resumed += other.Resumed
	t.PossibleDuplicates += other.PossibleDuplicates
	for word, n := range other.Frequencies {
		t.Frequencies[word] += n
	}
}

// unreadable quotes the path in err, since a file's name may hold control characters.
func unreadable(err error) error {
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		return fmt.Errorf("cannot read %q: %w", e.Path, e.Err)
	}
	return err
}
