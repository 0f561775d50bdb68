package model_test

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"pgregory.net/rapid"

	"github.com/gridrun-go/gridrun/internal/format"
	"github.com/gridrun-go/gridrun/internal/store"
	"github.com/gridrun-go/gridrun/internal/upkeep"
	"github.com/gridrun-go/gridrun/internal/work"
	"github.com/gridrun-go/gridrun/submission"
)

const modelStepName = "step"

var (
	modelNames   = []string{"a", "b", "c: d", "{e}", "f%20"}
	modelDelays  = []format.Millis{0, 0, 0, modelMoment, modelMoment, modelAge}
	modelKeeps   = []*format.Millis{nil, nil, new(format.Millis(0)), new(modelMoment), new(modelAge), new(format.Forever)}
	modelEndings = []store.Verb{store.Done, store.Retry, store.Yield, store.Fail, store.Interrupt}
	modelVerbs   = slices.Concat(modelEndings, []store.Verb{store.Done, store.Checkpoint, store.Progress, store.Step, store.Advanced})
)

func modelPick[T any](t *rapid.T, label string, from ...T) T {
	if len(from) == 0 {
		t.Skip("no " + label)
	}
	return from[rapid.IntRange(0, len(from)-1).Draw(t, label)]
}

// modelDrawSubmission leaves many of its submissions plain, since scripts have a short path for those.
func modelDrawSubmission(t *rapid.T) (store.Submission, work.Options[submission.Event]) {
	sub := store.Submission{Type: modelPick(t, "type", "job", "job", "other: job")}
	o := work.Options[submission.Event]{Delay: modelPick(t, "delay", modelDelays...).Duration()}
	if rapid.Bool().Draw(t, "keyed") {
		o.Key = modelPick(t, "key", modelKeyNames...)
	}
	if rapid.Bool().Draw(t, "plain") {
		return sub, o
	}
	sub.Mailbox = modelPick(t, "mailbox", "", "m")
	o.Priority = modelPick(t, "priority", 0, 0, 1)
	o.Policy = format.Policy{
		Deadline:      modelPick(t, "deadline", 0, 0, modelPast, format.Millis(time.Now().UnixMilli())+modelAge),
		KeepDone:      modelPick(t, "retention", modelKeeps...),
		KeepFailed:    modelPick(t, "failure retention", modelKeeps...),
		MaxRecoveries: modelPick(t, "recoveries", nil, new(0), new(1), new(3)),
		Session:       modelPick(t, "session", "", "shop"),
	}
	if o.Key != "" {
		o.Policy.Continue = rapid.Bool().Draw(t, "continue")
		o.Policy.HoldLimit = modelPick(t, "hold limit", 0, modelMoment, modelAge)
	}
	switch modelPick(t, "unique", "while kept", "while unfinished", "for a time") {
	case "while unfinished":
		o.Policy.Reusable = true
	case "for a time":
		o.Policy.UniqueFor = modelAge
	}
	return sub, o
}

// stepSubmit names every submission, since a generated ID would fall in a random partition.
func (r *modelRun) stepSubmit(t *rapid.T) {
	shape, options := modelDrawSubmission(t)
	subs := make([]*store.Submission, modelPick(t, "submissions", 1, 1, 3, 6))
	for i := range subs {
		if i > 0 && rapid.IntRange(0, 4).Draw(t, "unlike the last") == 4 {
			shape, options = modelDrawSubmission(t)
		}
		sub, o := shape, options
		if o.Name = r.unique("task"); rapid.Bool().Draw(t, "shared name") {
			o.Name = modelPick(t, "name", modelNames...)
		}
		sub.Options, sub.Payload = &o, []byte(r.unique("payload"))
		subs[i] = &sub
	}
	r.submitBoth(t, subs)
}

func (r *modelRun) submitBoth(t *rapid.T, subs []*store.Submission) {
	r.store.Place(subs)
	modelMust(t, r.store.Submit(t.Context(), subs))

	for _, sub := range subs {
		r.known[sub.ID] = true
		fate, born := r.submit(&modelTask{
			id: sub.ID, partition: r.store.PartitionOf(sub.ID), born: sub.Born, payload: string(sub.Payload),
			lane: format.Lane{Type: sub.Type, Priority: sub.Options.Priority}, policy: sub.Options.Policy,
			key: r.keys[sub.Options.Key],
		}, format.MillisOf(sub.Options.Delay))
		modelEqual(t, "fate of "+sub.ID, sub.Fate, fate)
		modelEqual(t, "owner of "+sub.ID, sub.Born, born)
	}
}

// stepClaim leaves the order within a lane to the store, which promises none.
func (r *modelRun) stepClaim(t *rapid.T) {
	like := modelPick(t, "task to claim", r.where(func(task *modelTask) bool {
		return !task.state.Final() && task.state != submission.StateExecuting && !task.blocked && task.lane.Type != modelBatchType
	})...)
	most := modelPick(t, "most", 10, 3, 1)
	line := r.where(func(task *modelTask) bool {
		return r.ready(task) && task.partition == like.partition && task.lane == like.lane
	})
	c := &modelClaim{token: r.unique("worker") + "/token", partition: like.partition, open: map[string]*modelTask{}}
	asks := []store.Ask{{Lane: like.lane, Most: most}}
	claimed, err := r.store.Claim(t.Context(), store.ClaimRequest{
		Partition: c.partition, Asks: asks, Token: c.token, Lease: modelAge.Duration(), Obeyed: r.store.Routes(),
	})
	more := asks[0].Left > 0
	modelMust(t, err)
	modelEqual(t, "tasks claimed", len(claimed), min(most, len(slices.DeleteFunc(slices.Clone(line), (*modelTask).overdue))))

	for _, got := range claimed {
		task := r.tasks[got.ID]
		if !slices.Contains(line, task) || !r.ready(task) || task.overdue() {
			t.Fatalf("claimed %q, which is %+v", got.ID, task)
		}
		r.compareClaimed(t, got)
		r.start(c, task)
	}
	if len(claimed) > 0 {
		r.claims = append(r.claims, c)
	}

	// A claim fails the overdue tasks that it meets, and one that is not full has met them all.
	snapshots := r.read(t)
	for _, task := range line {
		if s := snapshots[task.id]; r.ready(task) && task.overdue() && (len(claimed) < most || s == nil || s.Final()) {
			r.failOverdue(task)
		}
	}
	if !more && slices.ContainsFunc(line, r.ready) {
		t.Fatal("the claim left ready tasks, and said that there are no more")
	}
}

// compareClaimed checks what a handler would be given.
func (r *modelRun) compareClaimed(t *rapid.T, got store.Claimed) {
	task := r.tasks[got.ID]
	step, err := r.store.Saved(got.ID, "").Step(t.Context(), modelStepName)
	modelMust(t, err)
	modelEqual(t, "payload, checkpoint and step of "+got.ID,
		[]string{string(got.Payload), string(got.Checkpoint), string(step)}, []string{task.payload, task.checkpoint, task.step})
	modelEqual(t, "possible duplicate "+got.ID, got.Has(format.PossibleDuplicate), task.mayRepeat)
}

func (r *modelRun) standing() []*modelClaim {
	return slices.DeleteFunc(slices.Clone(r.claims), func(c *modelClaim) bool { return !c.stands() })
}

func (r *modelRun) stepReport(t *rapid.T) { r.reportSome(t, modelPick(t, "claim", r.standing()...)) }

// stepReportLate may use a token whose claim has ended or expired.
func (r *modelRun) stepReportLate(t *rapid.T) { r.reportSome(t, modelPick(t, "claim", r.claims...)) }

// reportSome sends one or two verbs in one batch, each for some of the claim's tasks or for all.
func (r *modelRun) reportSome(t *rapid.T, c *modelClaim) {
	var reports []*store.Report
	for range modelPick(t, "verbs", 1, 2) {
		verb, delay := modelPick(t, "verb", modelVerbs...), modelPick(t, "delay", modelDelays...)
		ids := c.ids
		if rapid.Bool().Draw(t, "only some") {
			ids = rapid.SliceOfN(rapid.SampledFrom(c.ids), 1, 3).Draw(t, "IDs")
		}
		for _, id := range ids {
			reports = append(reports, &store.Report{Verb: verb, ID: id, Delay: delay.Duration()})
		}
	}
	r.send(t, c, reports)
}

func (r *modelRun) send(t *rapid.T, c *modelClaim, reports []*store.Report) {
	answers := make(chan error, len(reports))
	flush := r.store.GatherReports(c.partition)
	for _, report := range reports {
		progress := submission.Progress{Done: 1, Total: 2, Message: r.unique("data")}
		report.Token, report.Name, report.Data = c.token, modelStepName, []byte(progress.Message)
		switch report.Verb {
		case store.Progress:
			report.Data = store.EncodeProgress(nil, "", progress)
		case store.Retry:
			report.Data = store.EncodeFailure(nil, "", submission.ReasonError, "again", "")
		case store.Fail:
			report.Data = store.EncodeFailure(nil, "", submission.ReasonPermanent, "never", "")
		}
		if report.Verb != store.Step {
			report.Name = ""
		}
		want := r.report(c, report, progress)
		report.Answer = func(applied bool, err error) {
			if err == nil && applied != want {
				err = fmt.Errorf("%s of %q by %s: applied is %v, want %v", report.Verb, report.ID, c.token, applied, want)
			}
			answers <- err
		}
		r.store.Report(c.partition, report)
	}
	flush()
	for range reports {
		modelMust(t, <-answers)
	}
}

func (r *modelRun) stepRenew(t *rapid.T) { r.renew(t, modelPick(t, "claim", r.claims...), modelAge) }

func (r *modelRun) stepExpire(t *rapid.T) { r.expire(t, modelPick(t, "claim", r.standing()...)) }

func (r *modelRun) expire(t *rapid.T, c *modelClaim) {
	r.renew(t, c, modelMoment)
	c.expired, r.timed = true, true
}

func (r *modelRun) renew(t *rapid.T, c *modelClaim, lease format.Millis) {
	lost, revoked, want := false, map[string]bool{}, map[string]bool{}
	modelMust(t, r.store.Renew(t.Context(), c.partition, []string{c.token}, lease.Duration(), store.Hints{
		Lost:    func(string) { lost = true },
		Revoked: func(_, id, _ string) { revoked[id] = true },
	}))
	for id, task := range c.open {
		if c.stands() && !c.holds(task) {
			want[id] = true
		}
	}
	modelEqual(t, "loss of "+c.token, lost, !c.stands())
	modelEqual(t, "revocations of "+c.token, revoked, want)
}

func (r *modelRun) stepCancel(t *rapid.T) {
	ref := work.Ref{ID: modelPick(t, "ID", modelSortedKeys(r.known)...)}
	if task := r.tasks[ref.ID]; task != nil {
		ref.Born = modelPick(t, "born", 0, task.born, task.born-1)
	}
	r.cancelBoth(t, ref, rapid.Bool().Draw(t, "discard"))
}

func (r *modelRun) cancelBoth(t *rapid.T, ref work.Ref, discard bool) {
	call := r.store.Cancel
	if discard {
		call = r.store.Discard
	}
	err := call(t.Context(), ref)
	if !errors.Is(err, submission.ErrNotFound) {
		modelMust(t, err)
	}
	modelEqual(t, "finding "+ref.ID+" to cancel", err == nil, r.cancel(ref, discard))
}

func (r *modelRun) stepUpkeep(t *rapid.T) {
	for partition := range modelPartitions {
		survey, err := upkeep.New(r.store).Run(t.Context(), partition)
		modelMust(t, err)
		r.upkeep(partition)
		got, want := map[format.Lane]bool{}, map[format.Lane]bool{}
		for _, lane := range survey.Ready {
			got[lane.Lane] = true
		}
		for _, task := range r.where(func(task *modelTask) bool { return r.ready(task) && task.partition == partition }) {
			want[task.lane] = true
		}
		modelEqual(t, "ready lanes", got, want)
	}
}

func (r *modelRun) unique(kind string) string {
	r.serial++
	return kind + "-" + strconv.Itoa(r.serial)
}
