package main

import (
	"net/http"
	"testing"

	"github.com/gridrun-go/gridrun/admin"
	"github.com/gridrun-go/gridrun/internal/gridtest"
)

func TestDevIsAGridForSeveralProcesses(t *testing.T) {
	t.Parallel()
	dev := launch(t, command(t, "dev", "--port", "0", "--listen", "127.0.0.1:0"))
	dev.await(t, "keeps nothing")
	url, page := dev.await(t, "GRIDRUN_REDIS="), dev.await(t, "Dashboard: ")
	t.Run("a worker and a submitter meet", func(t *testing.T) {
		handleInvoices(t, url)
		if got := decoded[int](t, run(t, "--redis", url, "submit", "invoice", `{"number": 42}`, "--wait")); got != 42 {
			t.Errorf("the result is %d", got)
		}
	})
	if status, _ := askPage(t, http.MethodGet, page, ""); status != http.StatusOK {
		t.Errorf("the dashboard answers %d", status)
	}
	dev.interrupt(t).expect(t, exitOK)
}

func TestDemoRunsWorkAndLeavesSomeToRepair(t *testing.T) {
	t.Parallel()
	dev := launch(t, command(t, "dev", "--demo", "--port", "0", "--listen", "127.0.0.1:0"))
	url := dev.await(t, "GRIDRUN_REDIS=")
	t.Run("seen from another process", func(t *testing.T) {
		ctx, client := t.Context(), adminAt(t, url)
		gridtest.Eventually(t, "work is done, with children and a queue", func() bool {
			overview, err := client.Overview(ctx)
			return err == nil && overview.Totals.Done > 0 && len(overview.Queues) == 2 && len(overview.Queues[0].Types) == 5
		})
		gridtest.Eventually(t, "a key is parked", func() bool {
			keys, err := client.CountKeys(ctx)
			return err == nil && keys.Parked == 1
		})
		run(t, "--redis", url, "doctor").expect(t, exitFailed, "parked keys")
		gridtest.Eventually(t, "there is a dead letter", func() bool {
			removed, err := client.RemoveDeadLetters(ctx, "orders", admin.EventFilter{})
			return err == nil && removed == 1
		})
	})
	dev.interrupt(t).expect(t, exitOK)
}
