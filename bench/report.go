package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"
	"strings"
	"time"
)

// report runs workloads and gathers their figures.
type report struct {
	options
	workloads  []workload
	contenders []contender
	machine    string
	notes      []string
	tables     map[tableKey]*table
}

// A tableKey names a workload's table. The burst workloads share the one with the zero key.
type tableKey struct {
	workload  string
	contender string // only for a workload with variants, which are then the columns
}

func newReport(ctx context.Context, o options, chosen []subject, workloads []workload, scratch string) (*report, error) {
	srv, err := startRedis(ctx, o.server)
	if err != nil {
		return nil, err
	}
	defer srv.stop()
	version := srv.client.InfoMap(ctx, "server").Item("Server", "redis_version")
	r := &report{
		options:   o,
		workloads: workloads,
		machine:   fmt.Sprintf("Redis %s, %s, %d cores", version, runtime.Version(), runtime.NumCPU()),
		tables:    map[tableKey]*table{},
	}
	needed := slices.DeleteFunc(chosen, func(s subject) bool {
		return !slices.ContainsFunc(workloads, func(w workload) bool { return w.runs(s) })
	})
	if len(needed) == 0 {
		return nil, errors.New("none of the chosen systems can run any of the chosen workloads")
	}
	r.contenders, r.notes, err = prepareContenders(ctx, needed, o.revision, scratch)
	return r, err
}

// run has workloads and contenders take turns, so that a noisy spell does not fall on all runs of one figure.
func (r *report) run(ctx context.Context) error {
	for run := 1; run <= r.runs; run++ {
		for _, w := range r.workloads {
			for _, c := range r.contendersOf(w) {
				if err := r.runOnce(ctx, w, c, run); err != nil {
					r.notes = append(r.notes, fmt.Sprintf("Run %d broke off, so these figures rest on fewer runs.", run))
					return err
				}
			}
		}
	}
	return nil
}

func (r *report) runOnce(ctx context.Context, w workload, c contender, run int) error {
	for _, t := range w.trials(c.subject) {
		column, label := c.column, fmt.Sprintf("%s, %s, run %d", w, c, run)
		if w.variants != nil {
			column, label = t.name, fmt.Sprintf("%s, %s, %s, run %d", w, t, c, run)
		}
		start := time.Now()
		figures, err := runInChild(ctx, c.program, assignment{w.name, c.name, t.name, label})
		if err != nil {
			return fmt.Errorf("%s: %w", label, err)
		}
		if len(figures) > 0 {
			fmt.Fprintf(os.Stderr, "%s (%.0f s): %v\n", label, time.Since(start).Seconds(), figures)
		}
		r.tableOf(w, c).add(column, figures)
	}
	return nil
}

func (r *report) contendersOf(w workload) []contender {
	return slices.DeleteFunc(slices.Clone(r.contenders), func(c contender) bool { return !w.runs(c.subject) })
}

// tableOf returns where a contender's figures for a workload go.
func (r *report) tableOf(w workload, c contender) *table {
	var key tableKey
	switch {
	case w.variants != nil:
		key = tableKey{w.name, c.column}
	case w.group != burstGroup:
		key = tableKey{workload: w.name}
	}
	if r.tables[key] == nil {
		r.tables[key] = r.emptyTable(w, c)
	}
	return r.tables[key]
}

func (r *report) emptyTable(w workload, c contender) *table {
	switch {
	case w.variants != nil:
		return r.variantsTable(w, c)
	case w.group == burstGroup:
		return peersTable("One process under a burst of "+r.burstSize(), r.contenders)
	default:
		return peersTable(fmt.Sprintf("%s: %s", w.group, w), r.contendersOf(w))
	}
}

// peersTable compares gridrun with each of the others.
func peersTable(title string, contenders []contender) *table {
	t := newTable(title, contenders...)
	for _, column := range t.columns {
		if column != product && slices.Contains(t.columns, product) {
			t.ratios = append(t.ratios, ratio{product, column})
		}
	}
	return t
}

// variantsTable compares each variant with the first.
func (r *report) variantsTable(w workload, c contender) *table {
	trials := w.trials(c.subject)
	t := newTable(fmt.Sprintf("%s alone: %s", c, w), trials...)
	for i, v := range trials {
		if i > 0 {
			t.ratios = append(t.ratios, ratio{v.name, t.columns[0]})
		}
		if v.scale > 0 {
			t.add(v.name, []figure{{"tasks", float64(v.tasks(r.tasks))}})
		}
	}
	return t
}

func (r *report) print(out io.Writer) (err error) {
	fmt.Fprintf(out, "\n%s; %s\n%s\n", r.machine, medianOf(r.runs), strings.Join(r.notes, "\n"))
	var tables []*table
	for _, w := range r.workloads {
		contenders := r.contendersOf(w)
		for _, c := range contenders {
			if t := r.tableOf(w, c); !slices.Contains(tables, t) {
				if w.derive != nil {
					w.derive(t)
				}
				tables = append(tables, t)
			}
		}
		if w.variants != nil && len(contenders) == 2 {
			present, past := contenders[0], contenders[1]
			tables = append(tables, r.tableOf(w, present).over(r.tableOf(w, past), fmt.Sprintf("%s ÷ %s: %s", present, past, w)))
		}
	}
	for _, t := range tables {
		err = errors.Join(err, t.print(out))
	}
	return err
}

// chart draws the burst workloads' figures.
func (r *report) chart() ([]byte, error) {
	return drawChart(cmp.Or(r.tables[tableKey{}], &table{}), fmt.Sprintf("%s, %s; %s", r.burstSize(), medianOf(r.runs), r.machine))
}

func (r *report) burstSize() string {
	sizes := []string{count(r.tasks) + " tasks"}
	for _, c := range r.contenders {
		if c.scale != 1 {
			sizes = append(sizes, fmt.Sprintf("(%s: %s)", c, count(c.tasks(r.tasks))))
		}
	}
	return strings.Join(sizes, " ")
}

func medianOf(runs int) string {
	if runs == 1 {
		return "one run"
	}
	return fmt.Sprintf("median of %d runs", runs)
}
