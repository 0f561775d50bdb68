package main

import (
	"fmt"
	"os"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/gridrun-go/gridrun/internal/gridtest"
)

// typeAtTerminal returns a new terminal at which text has been typed.
func (o operator) typeAtTerminal(text string) *os.File {
	keyboard, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	o.must(err)
	o.Cleanup(func() { _ = keyboard.Close() })
	o.must(unix.IoctlSetPointerInt(int(keyboard.Fd()), unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetUint32(int(keyboard.Fd()), unix.TIOCGPTN)
	o.must(err)
	terminal, err := os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
	o.must(err)
	o.Cleanup(func() { _ = terminal.Close() })
	_, err = keyboard.WriteString(text)
	o.must(err)
	return terminal
}

func TestOnlyYesAtATerminalConfirms(t *testing.T) {
	t.Parallel()
	o := newOperator(t, gridtest.StartRedis(t).URL())
	o.submit("floor", chore{})
	answer := func(text string) result {
		cmd := o.command("tasks remove --type chore")
		cmd.Stdin = o.typeAtTerminal(text)
		return finish(t, cmd)
	}
	for _, refusal := range []string{"\n", "no\n", "\x04"} {
		answer(refusal).expect(t, exitFailed, "--type=chore", "[y/N]", "nothing was changed")
	}
	o.lists("tasks", "id", "floor")
	answer("y\n").expect(t, exitOK, "1 task removed")
	o.lists("tasks", "id")
}
