// Wordcount counts the words of every file under a directory, with one resumable task for
// each directory, and prints the totals and the most frequent words.
//
//	wordcount [directory]                       all in one process, on an embedded grid
//	wordcount -redis URL [directory]            starts two worker processes; try killing one
//	wordcount -redis URL -worker                a worker, on any machine that sees the files
//	wordcount -redis URL -workers 0 [directory] leaves the counting to such workers
//
// The directory defaults to the Go installation's src. A word is what lies between white
// space. Symbolic links below the directory are not followed. The vocabulary of a single
// directory has to fit in one result, which allows about a million different words.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"go/build"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/gridrun-go/gridrun/grid"
	"github.com/gridrun-go/gridrun/grid/embedded"
)

type options struct {
	redisURL   string
	workers    int
	top        int
	worker     bool
	supervised bool
}

func main() {
	var o options
	flag.StringVar(&o.redisURL, "redis", "", "run on the Redis at this `URL` instead of an embedded grid")
	flag.IntVar(&o.workers, "workers", 2, "with -redis, how many worker processes to start")
	flag.IntVar(&o.top, "top", 10, "how many of the most frequent words to print")
	flag.BoolVar(&o.worker, "worker", false, "with -redis, be a worker until interrupted")
	flag.BoolVar(&o.supervised, "supervised", false, "with -worker, also stop when standard input closes")
	flag.Usage = func() {
		fmt.Fprintln(os.Stderr, "usage: wordcount [flags] [directory]")
		flag.PrintDefaults()
	}
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second interrupt ends the process at once
	if err := run(ctx, o, flag.Args(), os.Stdout, os.Stderr); err != nil {
		fmt.Fprintln(os.Stderr, "wordcount:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, o options, args []string, stdout, stderr io.Writer) error {
	switch {
	case len(args) > 1:
		return fmt.Errorf("got the arguments %q: give flags first, then one directory", args)
	case o.workers < 0 || o.top < 0:
		return errors.New("-workers and -top cannot be negative")
	case o.worker && (o.redisURL == "" || len(args) > 0):
		return errors.New("-worker needs -redis URL, and takes no directory")
	case o.worker:
		return runWorker(ctx, o)
	}
	root := filepath.Join(build.Default.GOROOT, "src")
	if len(args) == 1 {
		root = args[0]
	}
	tasks, err := plan(root)
	if err != nil {
		return err
	}
	g, err := openGrid(ctx, o.redisURL)
	if err != nil {
		return err
	}
	defer g.Close()

	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	var stopWorkers func()
	if o.redisURL == "" {
		stopWorkers = startEmbeddedWorker(ctx, g, abort)
	} else if stopWorkers, err = startWorkerProcesses(o, stderr, abort); err != nil {
		return err
	}
	defer stopWorkers()

	total, err := countAll(ctx, g, tasks, stderr)
	if err != nil {
		return err
	}
	_, err = io.WriteString(stdout, report(total, o.top))
	return err
}

func openGrid(ctx context.Context, url string) (*grid.Grid, error) {
	if url == "" {
		return embedded.Open(ctx)
	}
	return grid.Open(ctx, url, grid.WithNamespace("wordcount"))
}
