package main

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
)

// report gives the totals and the top most frequent words.
func report(total Tally, top int) string {
	var b strings.Builder
	fmt.Fprintf(&b, "%d files, %d words\n", total.Files, total.Words)
	if total.Resumed > 0 || total.PossibleDuplicates > 0 {
		fmt.Fprintf(&b, "tasks resumed from a checkpoint: %d; marked as possible duplicates: %d\n",
			total.Resumed, total.PossibleDuplicates)
	}
	words := slices.SortedFunc(maps.Keys(total.Frequencies), func(a, b string) int {
		return cmp.Or(total.Frequencies[b]-total.Frequencies[a], strings.Compare(a, b))
	})
	for _, word := range words[:min(top, len(words))] {
		fmt.Fprintf(&b, "%10d  %q\n", total.Frequencies[word], word)
	}
	return b.String()
}

// progressBar shows how many files have been counted. On a terminal it redraws one line at
// every percent; anywhere else it adds a line at every quarter.
type progressBar struct {
	out      io.Writer
	terminal bool
	total    int

	mu     sync.Mutex
	byTask []int
	done   int
	shown  int // percent
	closed bool
}

func newProgressBar(out io.Writer, tasks []CountDirectory) *progressBar {
	b := &progressBar{out: out, byTask: make([]int, len(tasks))}
	if file, ok := out.(*os.File); ok {
		info, err := file.Stat()
		b.terminal = err == nil && info.Mode()&os.ModeCharDevice != 0
	}
	for _, t := range tasks {
		b.total += len(t.Files)
	}
	return b
}

// advance notes how many files a task has counted. The bar never moves back, although a
// task that resumes from a checkpoint does.
func (b *progressBar) advance(task, files int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.closed || files <= b.byTask[task] {
		return
	}
	b.done += files - b.byTask[task]
	b.byTask[task] = files

	step, format := 25, "[%-25s] %3d%% of %d files\n"
	if b.terminal {
		step, format = 1, "\r[%-25s] %3d%% of %d files"
	}
	if percent := 100 * b.done / b.total; percent/step > b.shown/step {
		b.shown = percent
		fmt.Fprintf(b.out, format, strings.Repeat("=", percent/4), percent, b.total)
	}
}

func (b *progressBar) close() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.closed = true
	if b.terminal && b.shown > 0 {
		fmt.Fprintln(b.out)
	}
}
