// Bench runs the same workloads on gridrun and its peers, against servers of its own,
// and prints the medians and their ratios.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"
)

type options struct {
	settings
	runs      int
	systems   string
	workloads string
	server    string
	chartFile string
	profiles  string
	revision  string
	timeout   time.Duration
}

func main() {
	var o options
	flag.IntVar(&o.tasks, "tasks", 200_000, "tasks in a burst")
	flag.DurationVar(&o.duration, "duration", 10*time.Second, "how long a fleet's submitters send")
	flag.BoolVar(&o.commandStats, "commandstats", false, "after each run of a fleet or a burst, print Redis's calls and time per task for each command")
	flag.IntVar(&o.runs, "runs", 3, "runs to take the median of")
	flag.StringVar(&o.systems, "systems", names(systems), "systems to run, separated by commas")
	flag.StringVar(&o.workloads, "workloads", names(workloads), "workloads to run, separated by commas; a group stands for its members: "+groupNames())
	flag.StringVar(&o.revision, "revision", "", "also run gridrun as it was at this git `revision`, as one more peer")
	flag.StringVar(&o.server, "server", "redis-server", "the Redis or Valkey `binary` to start")
	flag.StringVar(&o.chartFile, "chart", "", "write an SVG chart of the headline figures to `file`")
	flag.StringVar(&o.profiles, "profiles", "", "write a CPU profile of each run into `directory`")
	flag.DurationVar(&o.timeout, "timeout", 10*time.Minute, "give up on a run that takes longer")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGPIPE)
	err := run(ctx, o)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, o options) (err error) {
	if encoded, isChild := os.LookupEnv(assignmentVariable); isChild {
		return serveParent(ctx, o, encoded)
	}
	if flag.NArg() > 0 {
		return fmt.Errorf("%q is not a flag: see -h", flag.Arg(0))
	}
	if min(o.tasks, o.runs) < 1 {
		return errors.New("-tasks and -runs must be at least 1")
	}
	if o.duration <= 0 {
		return errors.New("-duration must be above 0")
	}
	chosenSystems, err := choose("system", systems, o.systems)
	if err != nil {
		return err
	}
	chosenWorkloads, err := choose("workload", workloads, expandGroups(o.workloads))
	if err != nil {
		return err
	}
	if o.revision != "" && !slices.ContainsFunc(chosenSystems, func(s subject) bool { return s.name == product }) {
		return errors.New("-revision is compared with gridrun: add that to -systems")
	}
	scratch, err := os.MkdirTemp("", "gridrun-bench")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(scratch)) }()
	r, err := newReport(ctx, o, chosenSystems, chosenWorkloads, scratch)
	if err != nil {
		return err
	}
	err = r.run(ctx) // if it fails, what took minutes to measure is still printed
	if err := errors.Join(err, r.print(os.Stdout)); err != nil || o.chartFile == "" {
		return err
	}
	svg, err := r.chart()
	if err != nil {
		return err
	}
	return os.WriteFile(o.chartFile, svg, 0o666)
}
