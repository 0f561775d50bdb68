package calendar_test

import (
	"strings"
	"testing"
	"time"

	"github.com/gridrun-go/gridrun/internal/calendar"
)

func FuzzCronRuleIsRefusedOrMovesForward(f *testing.F) {
	for _, cron := range []string{"", "* * * * *", "30 2 * * *", "*/7 0 0 29 2 *", "0 0 30 2 *", "@daily", "@every 1s", "TZ=UTC", "*/0 * * * *", "0 22-2 * JAN FRI-MON"} {
		f.Add(cron, uint8(1), uint32(1774744200)) // half an hour before the clocks change in Paris
	}
	zones := []string{"", "Europe/Paris", "Australia/Lord_Howe", "Pacific/Apia", "America/Sao_Paulo"}
	f.Fuzz(func(t *testing.T, cron string, zone uint8, seconds uint32) {
		timetable, err := calendar.Rule{Cron: cron, Zone: zones[int(zone)%len(zones)]}.Parse()
		if err != nil {
			if !strings.HasPrefix(err.Error(), "gridrun: ") {
				t.Errorf("the refusal of %q is %q", cron, err)
			}
			return
		}
		after := time.Unix(int64(seconds), 0)
		next := timetable.Next(after)
		if next.IsZero() {
			return
		}
		if !next.After(after) {
			t.Fatalf("%q fires at %v, which is not after %v", cron, next, after)
		}
		if again := timetable.Next(next.Add(-time.Second)); !again.Equal(next) {
			t.Errorf("%q fires at %v, but at %v when asked a second before that", cron, next, again)
		}
	})
}
