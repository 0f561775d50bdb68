// Bench runs the same workloads on gridrun and its peers, against a redis-server of its own,
// and prints the medians and their ratios.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"os/signal"
	"runtime"
	"runtime/pprof"
	"slices"
	"strings"
	"syscall"
	"time"
)

type options struct {
	tasks      int
	runs       int
	systems    string
	workloads  string
	server     string
	cpuProfile string
	timeout    time.Duration
}

func main() {
	var o options
	flag.IntVar(&o.tasks, "tasks", 200_000, "tasks in each run")
	flag.IntVar(&o.runs, "runs", 3, "runs to take the median of")
	flag.StringVar(&o.systems, "systems", names(systems), "systems to run, separated by commas")
	flag.StringVar(&o.workloads, "workloads", names(workloads), "workloads to run, separated by commas")
	flag.StringVar(&o.server, "server", "redis-server", "the Redis or Valkey `binary` to start")
	flag.StringVar(&o.cpuProfile, "cpuprofile", "", "write a CPU profile of this process to `file`")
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
	if o.tasks < 1 || o.runs < 1 {
		return errors.New("-tasks and -runs must be at least 1")
	}
	chosenSystems, err := choose("system", systems, o.systems)
	if err != nil {
		return err
	}
	chosenWorkloads, err := choose("workload", workloads, o.workloads)
	if err != nil {
		return err
	}
	if o.cpuProfile != "" {
		stopProfile, startErr := startProfile(o.cpuProfile)
		if startErr != nil {
			return startErr
		}
		defer func() { err = errors.Join(err, stopProfile()) }()
	}
	srv, err := startServer(ctx, o.server)
	if err != nil {
		return err
	}
	defer srv.stop()

	// Systems take turns within each run, so that a noisy minute does not fall on one alone.
	results := newTable(chosenSystems)
	for _, workload := range chosenWorkloads {
		for i := range o.runs {
			for _, system := range chosenSystems {
				label := fmt.Sprintf("%s on %s, run %d", workload, system, i+1)
				figures, err := measure(ctx, o, srv, systems[system], workloads[workload])
				if err != nil {
					return fmt.Errorf("%s: %w", label, err)
				}
				fmt.Fprintf(os.Stderr, "%s: %v\n", label, figures)
				results.add(system, figures)
			}
		}
	}
	fmt.Printf("\n%d tasks, median of %d runs; Redis %s, %s, %d cores\n\n",
		o.tasks, o.runs, srv.version, runtime.Version(), runtime.NumCPU())
	return results.print(os.Stdout)
}

// measure runs one workload once, on an empty Redis and a newly opened system.
func measure(ctx context.Context, o options, srv *server, open opener, w workload) ([]figure, error) {
	ctx, cancel := context.WithTimeout(ctx, o.timeout)
	defer cancel()
	if err := srv.empty(ctx); err != nil {
		return nil, err
	}
	runtime.GC() // the last system's garbage is not this one's cost
	sys, err := open(ctx, srv)
	if err != nil {
		return nil, err
	}
	figures, err := w(ctx, srv, sys, o.tasks)
	return figures, errors.Join(err, sys.close())
}

func startProfile(path string) (stop func() error, err error) {
	file, err := os.Create(path)
	if err != nil {
		return nil, err
	}
	if err := pprof.StartCPUProfile(file); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return func() error {
		pprof.StopCPUProfile()
		return file.Close()
	}, nil
}

func names[T any](registry map[string]T) string {
	return strings.Join(slices.Sorted(maps.Keys(registry)), ",")
}

func choose[T any](kind string, registry map[string]T, list string) ([]string, error) {
	chosen := strings.Split(list, ",")
	for _, name := range chosen {
		if _, ok := registry[name]; !ok {
			return nil, fmt.Errorf("there is no %s %q: choose from %s", kind, name, names(registry))
		}
	}
	return chosen, nil
}
