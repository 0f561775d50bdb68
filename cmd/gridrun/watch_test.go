package main

import (
	"bufio"
	"context"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/gridrun-go/gridrun/executor"
	"github.com/gridrun-go/gridrun/internal/gridtest"
	"github.com/gridrun-go/gridrun/task"
)

// running is a run of the binary that the test reads as it goes, both streams together.
type running struct {
	cmd   *exec.Cmd
	lines *bufio.Scanner
}

func launch(t *testing.T, cmd *exec.Cmd) running {
	t.Helper()
	out, err := cmd.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	cmd.Stderr = cmd.Stdout
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = io.Copy(io.Discard, out); _ = cmd.Wait() })
	return running{cmd, bufio.NewScanner(out)}
}

// await reads up to a line that holds text, and returns the rest of that line.
func (r running) await(t *testing.T, text string) string {
	t.Helper()
	for r.lines.Scan() {
		t.Log(r.lines.Text())
		if _, rest, found := strings.Cut(r.lines.Text(), text); found {
			return rest
		}
	}
	t.Fatalf("the output ended without %q", text)
	return ""
}

// end waits for the process, and gives the output that was not read yet as stdout.
func (r running) end() (rest result) {
	for r.lines.Scan() {
		rest.stdout += r.lines.Text() + "\n"
	}
	_ = r.cmd.Wait() // the exit code says it
	rest.code = r.cmd.ProcessState.ExitCode()
	return rest
}

func (r running) interrupt(t *testing.T) result {
	t.Helper()
	if err := r.cmd.Process.Signal(os.Interrupt); err != nil {
		t.Fatal(err)
	}
	return r.end()
}

type approval struct {
	task.Resumes[struct{}, map[int]int64]
}

func (approval) Type() string { return "approval" }

func TestWatchFollowsATaskThroughProgressAndASignal(t *testing.T) {
	t.Parallel()
	url := gridtest.StartRedis(t).URL()
	run(t, "--redis", url, "watch", "order").expect(t, exitNotFound)
	run(t, "--redis", url, "signal", "order", "amount").expect(t, exitNotFound)

	submit := launch(t, command(t, "--redis", url, "submit", "approval", "{}", "--id", "order", "--wait"))
	submit.await(t, `no running worker handles type "approval"`)
	submit.interrupt(t).expect(t, exitFailed, "goes on")

	person := launch(t, command(t, "--redis", url, "watch", "order"))
	script := launch(t, command(t, "--redis", url, "watch", "order", "--json"))
	person.await(t, "order submitted")
	script.await(t, `"state":"submitted"`)

	shown := make(chan struct{})
	ex := executor.NewGrid(gridtest.Open(t, url))
	executor.HandleResumable(ex, func(ctx context.Context, env *task.ResumableEnvironment[struct{}], _ approval) (map[int]int64, error) {
		env.ReportProgress(1, 2, "half\x1b[2J")
		select {
		case <-shown:
		case <-env.Draining():
		}
		amount, err := task.Signal[int64]("amount").Wait(ctx, env, 0)
		return map[int]int64{1: amount}, err
	})
	runExecutor(t, ex)
	person.await(t, `[##########----------] 1/2 half\x1b[2J`)
	script.await(t, `"progress":{"done":1,"total":2`)
	close(shown)
	person.await(t, "waiting for a signal")

	run(t, "--redis", url, "signal", "order", "amount", "yes").expect(t, exitUsage, "double quotes")
	run(t, "--redis", url, "signal", "order", "amount", "9007199254740993").expect(t, exitOK)
	person.end().expect(t, exitOK, `{"1":9007199254740993}`)
	script.end().expect(t, exitOK, `"state":"done","result":{"1":9007199254740993}`)
	run(t, "--redis", url, "signal", "order", "amount", "1").expect(t, exitFailed, "has ended")
}
