package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/gridrun-go/gridrun/admin"
)

func init() { commands = append(commands, (*app).queuesCommand) }

func (a *app) queuesCommand() *cobra.Command {
	return commandGroup("queues", "List, pause and clear task queues",
		a.adminCommand("list", "List task queues", cobra.NoArgs, func(ctx context.Context, c *admin.Client, _ []string) error {
			overview, err := c.Overview(ctx)
			return printList(a, entriesOf(overview.Queues, err), newQueueEntry, nil)
		}),
		a.queueCommand("pause", "Keep a queue's tasks from starting", func(ctx context.Context, c *admin.Client, q admin.Queue) error {
			return a.changedOne("Queue "+queueLabel(q.Name), "is paused", c.PauseQueue(ctx, q.Name))
		}),
		a.queueCommand("resume", "End a queue's pause", func(ctx context.Context, c *admin.Client, q admin.Queue) error {
			return a.changedOne("Queue "+queueLabel(q.Name), "is resumed", c.ResumeQueue(ctx, q.Name))
		}),
		a.destructive(a.queueCommand("clear", "Remove a queue's tasks that wait to run", a.clearQueue)),
	)
}

// queueCommand makes a command on one queue, which must exist: a typing slip must not pass for a pause.
func (a *app) queueCommand(name, short string, run func(context.Context, *admin.Client, admin.Queue) error) *cobra.Command {
	var grid bool
	named := func(_ *cobra.Command, args []string) error {
		if grid == (len(args) == 1) || slices.Contains(args, "") {
			return errors.New("name one queue, or pass --grid for the grid's own")
		}
		return nil
	}
	cmd := a.adminCommand(name+" {QUEUE | --grid}", short, cobra.MatchAll(cobra.MaximumNArgs(1), named),
		func(ctx context.Context, c *admin.Client, args []string) error {
			overview, err := c.Overview(ctx)
			if err != nil {
				return err
			}
			wanted := cmp.Or(args...)
			if i := slices.IndexFunc(overview.Queues, func(q admin.Queue) bool { return q.Name == wanted }); i >= 0 {
				return run(ctx, c, overview.Queues[i])
			}
			if grid {
				return run(ctx, c, admin.Queue{Name: admin.GridQueue})
			}
			return notFoundf("there is no queue %q: 'gridrun queues' lists them", wanted)
		})
	cmd.Flags().BoolVar(&grid, "grid", false, "the grid's own queue")
	return cmd
}

func (a *app) clearQueue(ctx context.Context, c *admin.Client, q admin.Queue) error {
	if err := a.confirm(ctx, fmt.Sprintf("remove %s from queue %s", countOf(q.Backlog(), "waiting task"), queueLabel(q.Name))); err != nil {
		return err
	}
	n, err := c.ClearQueue(ctx, q.Name)
	return a.changed(n, "task", "removed", err)
}

func queueLabel(name string) string { return cmp.Or(name, "(grid)") }

type statsEntry struct {
	Counts          map[admin.State]int `json:"counts"`
	Backlog         int                 `json:"backlog"`
	OldestAge       seconds             `json:"oldest_age_seconds"`
	DonePerSecond   float64             `json:"done_per_second"`
	FailedPerSecond float64             `json:"failed_per_second"`
	MeanRan         seconds             `json:"mean_ran_seconds"`
	MeanWaited      seconds             `json:"mean_waited_seconds"`
	Totals          map[string]int64    `json:"totals"`
}

func newStatsEntry(s admin.Stats) statsEntry {
	t := s.Totals
	return statsEntry{
		Counts: everyState(s.Counts), Backlog: s.Backlog(), OldestAge: inSeconds(s.OldestAge),
		DonePerSecond: s.DonePerSecond, FailedPerSecond: s.FailedPerSecond,
		MeanRan: inSeconds(t.MeanRan()), MeanWaited: inSeconds(t.MeanWaited()),
		Totals: map[string]int64{"done": t.Done, "failed": t.Failed, "cancelled": t.Cancelled, "retried": t.Retried, "recovered": t.Recovered},
	}
}

// everyState fills in the zeros, so that scripts find each state.
func everyState(counts map[admin.State]int) map[admin.State]int {
	all := map[admin.State]int{}
	for _, state := range admin.States() {
		all[state] = counts[state]
	}
	return all
}

func (s statsEntry) columns() []column {
	return []column{
		{"READY", s.Counts[admin.StateReady]}, {"LATER", s.Backlog - s.Counts[admin.StateReady]},
		{"EXECUTING", s.Counts[admin.StateExecuting]}, {"DONE", s.Counts[admin.StateDone]}, {"FAILED", s.Counts[admin.StateFailed]},
		{"OLDEST", s.OldestAge}, {"DONE/S", fmt.Sprintf("%.1f", s.DonePerSecond)}, {"MEAN RUN", s.MeanRan},
	}
}

type queueEntry struct {
	Name   string `json:"name"`
	Paused bool   `json:"paused"`
	statsEntry
	Types []typeEntry `json:"types"`
}

type typeEntry struct {
	Name      string `json:"name"`
	Unhandled bool   `json:"unhandled"`
	statsEntry
}

func newQueueEntry(q admin.Queue) queueEntry {
	return queueEntry{q.Name, q.Paused, newStatsEntry(q.Stats), viewsOf(q.Types, func(t admin.TaskType) typeEntry {
		return typeEntry{t.Name, t.Unhandled, newStatsEntry(t.Stats)}
	})}
}

func (q queueEntry) columns() []column {
	return append([]column{{"QUEUE", queueLabel(q.Name)}, {"PAUSED", yesIf(q.Paused)}}, q.statsEntry.columns()...)
}
