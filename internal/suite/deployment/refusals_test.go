package deployment_test

import (
	"context"
	"errors"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/gridrun-go/gridrun/event"
	"github.com/gridrun-go/gridrun/executor"
	"github.com/gridrun-go/gridrun/grid"
	"github.com/gridrun-go/gridrun/internal/gridtest"
	. "github.com/gridrun-go/gridrun/internal/suite"
	"github.com/gridrun-go/gridrun/session"
	"github.com/gridrun-go/gridrun/submission"
	"github.com/gridrun-go/gridrun/task"
)

func setRights(t *testing.T, server *gridtest.Server, rules string) {
	t.Helper()
	command := []any{"ACL", "SETUSER", "gridrun"}
	for rule := range strings.FieldsSeq(rules) {
		command = append(command, rule)
	}
	Must(t, server.Client().Do(t.Context(), command...).Err())
}

const allRights = "on >PASSWORD ~* &* +@all "

func TestAServerWithoutWaitIsRefusedUnderReplicaAcks(t *testing.T) {
	t.Parallel()
	without, denying := gridtest.StartRedis(t, "--rename-command", "WAIT", "SOMETHING-ELSE"), gridtest.StartRedis(t)
	setRights(t, denying, allRights+"-wait")
	for _, url := range []string{without.URL(), accessLogin(denying.URL())} {
		_, err := grid.Open(Patient(t), url, grid.WithReplicaAcks(1, time.Second))
		WantRefusal(t, err, nil, "WithReplicaAcks", "WAIT")
		gridtest.Open(t, url)
	}
}

func TestAUserWhoLacksARightIsRefusedBeforeAnythingIsWritten(t *testing.T) {
	t.Parallel()
	for lack, words := range map[string][]string{
		"resetchannels": {"+publish", "&gridrun:shop:*"},
		"-zadd":         {"+zadd"},
		"-hincrby":      {"+hincrby"},
	} {
		t.Run(lack, func(t *testing.T) {
			t.Parallel()
			server := gridtest.StartRedis(t)
			setRights(t, server, allRights+lack)
			g := gridtest.Open(t, accessLogin(server.URL()), accessNamespace)
			s, ex := NewSession(t, g), executor.NewGrid(g)
			executor.Handle(ex, RunSquare)
			WantRefusal(t, ex.Run(Patient(t)), nil, append(words, "a worker")...)
			_, err := session.Submit(Patient(t), s, Square{}, submission.WithDelay(time.Millisecond))
			WantRefusal(t, err, nil, append(words, "nothing was stored")...)
			WantEqual(t, "the keys, which should be the settings alone", server.Client().DBSize(t.Context()).Val(), 1)

			setRights(t, server, allRights)
			Start(t, ex)
			WantEqual(t, "the result once the ACL is mended", Result(t, Submit(t, s, Square{N: 3}, submission.WithDelay(time.Millisecond))), 9)
		})
	}
}

func TestAUserWhoMayNotReadTheSettingsIsToldWhatToAllow(t *testing.T) {
	t.Parallel()
	server := gridtest.StartRedis(t)
	setRights(t, server, allRights+"-exists")
	_, err := grid.Open(Patient(t), accessLogin(server.URL()))
	WantRefusal(t, err, nil, "opening a grid", "allow +exists")
}

func TestAWorkerNeedsTheRightsForTurnsOnlyInFormat2(t *testing.T) {
	t.Parallel()
	server := gridtest.StartRedis(t)
	setRights(t, server, allRights+"-zcard")
	g := gridtest.Open(t, accessLogin(server.URL()))
	StartSquares(t, g)
	WantEqual(t, "a result in format 1", Result(t, Submit(t, NewSession(t, g), Square{N: 3})), 9)
	Submit(t, NewSession(t, gridtest.Open(t, server.URL())), Echo{}, submission.WithTenant("acme"))
	ex := executor.NewGrid(gridtest.Open(t, accessLogin(server.URL())))
	executor.Handle(ex, RunEcho)
	WantRefusal(t, ex.Run(Patient(t)), nil, "format 2", "+zcard")
}

func TestAClusterNodeThatDeniesARightIsFound(t *testing.T) {
	t.Parallel()
	cluster := gridtest.StartCluster(t)
	for _, server := range cluster.Servers() {
		setRights(t, server, allRights)
	}
	setRights(t, cluster.Servers()[1], "-spublish")
	_, err := session.Submit(Patient(t), NewSession(t, gridtest.Open(t, accessLogin(cluster.URL()))), Square{})
	WantRefusal(t, err, nil, "+spublish")
}

func TestAClusterNodeWithoutWaitIsFound(t *testing.T) {
	t.Parallel()
	cluster := gridtest.StartCluster(t)
	for _, server := range cluster.Servers() {
		setRights(t, server, allRights)
	}
	for _, server := range cluster.Servers() {
		setRights(t, server, "-wait")
		_, err := grid.Open(Patient(t), accessLogin(cluster.URL()), grid.WithReplicaAcks(1, time.Second))
		WantRefusal(t, err, nil, "WithReplicaAcks", "WAIT")
		setRights(t, server, "+wait")
	}
}

func TestARefusalOutlastsAnOutage(t *testing.T) {
	t.Parallel()
	server := gridtest.StartRedis(t)
	setRights(t, server, allRights+"-hincrby")
	proxy := gridtest.NewProxy(t, server.Addr())
	s := NewSession(t, gridtest.Open(t, accessLogin(proxy.URL())))
	for _, change := range []func(){proxy.Down, proxy.Up} {
		change()
		_, err := session.Submit(Patient(t), s, Square{})
		WantRefusal(t, err, nil, "+hincrby", "nothing was stored")
	}
}

// rightsToOpen has what it takes to open a grid, and nothing for any activity.
const rightsToOpen = "on >PASSWORD ~* &* +eval +evalsha +ping +time +get +exists +hget +hmget +hgetall +hset +unsubscribe"

// allowAsAdvised gives the user the commands that a refusal names.
func allowAsAdvised(t *testing.T, server *gridtest.Server, refusal error) {
	t.Helper()
	WantRefusal(t, refusal, nil, "allow +")
	setRights(t, server, strings.Join(regexp.MustCompile(`\+[a-z]+`).FindAllString(refusal.Error(), -1), " "))
}

func TestTheRightsThatARefusalNamesAreEnough(t *testing.T) {
	t.Parallel()
	submitting := func(options ...submission.Option) func(*testing.T, *gridtest.Server, *grid.Grid, *grid.Grid) {
		return func(t *testing.T, server *gridtest.Server, limited, free *grid.Grid) {
			StartSquares(t, free)
			s := NewSession(t, limited)
			_, err := session.Submit(Patient(t), s, Square{}, options...)
			allowAsAdvised(t, server, err)
			out, err := session.AttachAny[int](Patient(t), NewSession(t, free), Submit(t, s, Square{N: 3}, options...).ID())
			Must(t, err)
			WantEqual(t, "the result", Result(t, out), 9)
		}
	}
	sending := func(options ...event.SenderOption) func(*testing.T, *gridtest.Server, *grid.Grid, *grid.Grid) {
		return func(t *testing.T, server *gridtest.Server, limited, free *grid.Grid) {
			queue, _ := QueueAndSender(t, free)
			heard := ListenToQueue(t, queue)
			queue, _ = QueueAndSender(t, limited)
			sender := queue.NewSender(options...)
			allowAsAdvised(t, server, sender.Send(Patient(t), "key", 0))
			Must(t, errors.Join(sender.Send(Patient(t), "key", 1), sender.Close()))
			WantEqual(t, "the event", gridtest.Receive(t, heard), 1)
		}
	}
	for name, activity := range map[string]func(t *testing.T, server *gridtest.Server, limited, free *grid.Grid){
		"submit":          submitting(),
		"submit with ID":  submitting(submission.WithID("x"), submission.WithUniqueFor(time.Hour)),
		"submit with key": submitting(submission.WithKey("k")),
		"submit delayed":  submitting(submission.WithDelay(time.Millisecond), submission.WithDeadline(time.Now().Add(time.Hour))),
		"submit for a tenant": func(t *testing.T, server *gridtest.Server, limited, free *grid.Grid) {
			Submit(t, NewSession(t, free), Square{}, submission.WithTenant("first")) // which raises the format
			submitting(submission.WithTenant("acme"))(t, server, limited, free)
		},
		"send":       sending(),
		"send named": sending(event.WithSenderName("orders")),
		"work": func(t *testing.T, server *gridtest.Server, limited, free *grid.Grid) {
			s, ex := NewSession(t, free), executor.NewGrid(limited, executor.WithConcurrency(1))
			executor.Handle(ex, RunSquare)
			outs := append(SubmitAll(t, s, Squares(5)), Submit(t, s, Square{N: 5}, submission.WithDelay(time.Millisecond), submission.WithKey("k")))
			allowAsAdvised(t, server, ex.Run(Patient(t)))
			stop := Start(t, ex)
			for i, out := range outs {
				WantEqual(t, "a result", Result(t, out), i*i)
			}
			stop()
		},
		"listen": func(t *testing.T, server *gridtest.Server, limited, free *grid.Grid) {
			_, sender := QueueAndSender(t, free)
			queue, _ := QueueAndSender(t, limited)
			allowAsAdvised(t, server, queue.Listen(Patient(t), func(context.Context, *event.Batch[int]) error { return nil }))
			heard := ListenToQueue(t, queue)
			for n := range 2 {
				Must(t, sender.Send(Patient(t), "key", n))
				WantEqual(t, "an event", gridtest.Receive(t, heard), n)
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := gridtest.StartRedis(t)
			free := gridtest.Open(t, server.URL())
			setRights(t, server, rightsToOpen)
			limited := gridtest.Open(t, accessLogin(server.URL()))
			Must(t, server.Client().ACLLogReset(t.Context()).Err())
			activity(t, server, limited, free)
			for _, denial := range server.Client().ACLLog(t.Context(), 100).Val() {
				if denial.Context == "lua" {
					t.Errorf("a script was denied %s", denial.Object)
				}
			}
		})
	}
}

func TestUsingAnIDAgainIsRefusedWholeWithoutItsRights(t *testing.T) {
	t.Parallel()
	server := gridtest.StartRedis(t)
	free := gridtest.Open(t, server.URL())
	StartSquares(t, free)
	first := Submit(t, NewSession(t, free), Square{N: 2}, submission.WithID("x"), submission.WithUniqueFor(time.Millisecond))
	Result(t, first)
	setRights(t, server, allRights+"-zrem")
	s := NewSession(t, gridtest.Open(t, accessLogin(server.URL())))
	var err error
	gridtest.Eventually(t, "the ID to be free", func() bool {
		_, err = session.Submit(Patient(t), s, Square{N: 3}, submission.WithID("x"))
		return err != nil
	})
	WantRefusal(t, err, nil, "using an ID again", "+zrem")
	out, err := session.AttachAny[int](Patient(t), NewSession(t, free), "x")
	Must(t, err)
	WantEqual(t, "the first result", Result(t, out), 4)
}

func TestAParentLosesNoChildrenToAWorkerThatMayNotSpawn(t *testing.T) {
	t.Parallel()
	for _, children := range []int{3, 6000} { // so many are staged first
		server := gridtest.StartRedis(t)
		setRights(t, server, allRights+"-xadd")
		var log GridLog
		StartParentsOfSquares(t, gridtest.Open(t, accessLogin(server.URL()), log.Option()))
		out := Submit(t, NewSession(t, gridtest.Open(t, server.URL())), ParentOfSquares{N: children})
		gridtest.Eventually(t, "the refusal", func() bool { return len(log.With("allow +xadd")) > 0 })
		setRights(t, server, allRights)
		WantEqual(t, "the children once the ACL is mended", Result(t, out), children)
	}
}

func TestAChildStillRunsAfterARefusedCancel(t *testing.T) {
	t.Parallel()
	server := gridtest.StartRedis(t)
	g := gridtest.Open(t, server.URL())
	StartTally(t, g, func(ctx context.Context, env *TallyEnv) (int, error) {
		children, err := task.Spawn(env, "squares", Squares(1), submission.WithID("child")).Wait(ctx)
		return len(children), err
	})
	s := NewSession(t, g)
	parent := Submit(t, s, Tally{})
	gridtest.Eventually(t, "the child", func() bool { return Exists(t, s, "child") })
	setRights(t, server, allRights+"-xadd")
	child, err := session.AttachAny[int](Patient(t), NewSession(t, gridtest.Open(t, accessLogin(server.URL()))), "child")
	Must(t, err)
	WantRefusal(t, child.Cancel(Patient(t)), nil, "allow +xadd")
	StartSquares(t, g)
	WantEqual(t, "the children that have ended", Result(t, parent), 1)
}

func TestSendingAndListeningAreRefusedWithoutTheirRights(t *testing.T) {
	t.Parallel()
	server := gridtest.StartRedis(t)
	setRights(t, server, allRights+"-xadd -xtrim")
	queue, sender := QueueAndSender(t, gridtest.Open(t, accessLogin(server.URL())))
	WantRefusal(t, sender.Send(Patient(t), "key", 1), nil, "sending events", "+xadd")
	WantRefusal(t, queue.Listen(Patient(t), func(context.Context, *event.Batch[int]) error { return nil }), nil, "listening", "+xtrim")
}
