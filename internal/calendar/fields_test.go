package calendar_test

import (
	"fmt"
	"testing"

	"github.com/gridrun-go/gridrun/internal/calendar"
)

// Stored rules keep their meaning for good, so no row here may change, whatever a newer cron library does.
func TestUnusualCronFieldsMeanWhatTheirListsDo(t *testing.T) {
	t.Parallel()
	for expression, list := range map[string]string{
		"0 0 * * 1/2":       "0 0 * * MON,WED,FRI,SUN",
		"0 0 * * */7":       "0 0 * * SUN",
		"0 0 13 * */3":      "0 0 13 * SUN,WED,SAT",
		"0 0 1 */5 *":       "0 0 1 1,6,11 *",
		"0 5-17/4 * * *":    "0 5,9,13,17 * * *",
		"*/20 * * * * *":    "0,20,40 * * * * *",
		"@hourly":           "0 0 * * * *",
		"@daily":            "0 0 * * *",
		"@midnight":         "0 0 * * *",
		"@weekly":           "0 0 * * SUN",
		"@monthly":          "0 0 1 * *",
		"@yearly":           "0 0 1 JAN *",
		"@annually":         "0 0 1 JAN *",
		"0 0 * * 7":         "0 0 * * SUN",
		"0 0 * * 5-7":       "0 0 * * FRI,SAT,SUN",
		"0 0 * * fri-mon":   "0 0 * * 5,6,0,1",
		"0 0 * * MON-SUN/2": "0 0 * * 1,3,5,0",
		"0 0 * * 0-7/2":     "0 0 * * 0,2,4,6",
		"0 0 * * */2":       "0 0 * * 0,2,4,6",
		"0 0 ? * MON":       "0 0 * * MON",
		"0 0 15 * ?":        "0 0 15 * *",
		"0 0 31 2 MON":      "0 0 * 2 MON",
		"0 0 */10 * MON":    "0 0 1,11,21,31 * MON",
		"0 0 30-2 * *":      "0 0 30,31,1,2 * *",
		"0 0 30-0 * *":      "0 0 30,31 * *",
		"0 0 1 NOV-FEB/2 *": "0 0 1 11,1 *",
		"0 22-2 * * *":      "0 22,23,0,1,2 * * *",
		"0 24-2 * * *":      "0 0,1,2 * * *",
		"*/45 * * * *":      "0,45 * * * *",
		"50/5 * * * *":      "50,55 * * * *",
		"\t5,, 0 * * *\n":   "5 0 * * *",
	} {
		rule := calendar.Rule{Cron: expression}
		if err := rule.CheckFields(); err != nil {
			t.Error(err)
		}
		got, want := parse(t, rule), parse(t, calendar.Rule{Cron: list})
		at := instant(t, "2026-01-01T00:00Z")
		for range 100 {
			next := got.Next(at)
			if next.IsZero() || !next.Equal(want.Next(at)) {
				t.Fatalf("after %v, %q fires at %v and %q at %v", at, expression, next, list, want.Next(at))
			}
			at = next
		}
	}
}

func TestTheTwoDayFieldsKeepTheirMeaning(t *testing.T) {
	t.Parallel()
	for expression, want := range map[string]string{ // 1 January 2026 is a Thursday
		"0 0 10 * MON":   "[5 10 12 19 26]", // either may fit
		"0 0 */10 * MON": "[5 11 12 19 21]", // also with a step, where crontab needs both to
		"0 0 * * 1/2":    "[2 4 5 7 9]",
		"0 0 10 * *":     "[10 10 10 10 10]",
	} {
		var days []int
		for at, timetable := instant(t, "2026-01-01T00:00Z"), parse(t, calendar.Rule{Cron: expression}); len(days) < 5; days = append(days, at.Day()) {
			at = timetable.Next(at)
		}
		if got := fmt.Sprint(days); got != want {
			t.Errorf("%q fires on the days %s, want %s", expression, got, want)
		}
	}
}

func TestAStepOverAWholeFieldIsStoredAsItsFirstValue(t *testing.T) {
	t.Parallel()
	for expression, want := range map[string]string{
		"*/60 * * * *":          "0 * * * *",
		"0 */24 */31 */12 *":    "0 0 1 1 *",
		"*/60 30,*/60 * * * *":  "0 30,0 * * * *",
		"*/24  */12 * * */7":    "*/24  */12 * * */7",
		"0-59/60 0-23/24 * * *": "0 0 * * *",
		"@daily":                "@daily",
	} {
		if got := calendar.Portable(expression); got != want {
			t.Errorf("%q is stored as %q, want %q", expression, got, want)
		}
		parse(t, calendar.Rule{Cron: want})
	}
	if _, err := (calendar.Rule{Cron: calendar.Portable("*/90 * * * *")}).Parse(); err == nil {
		t.Error("a step of 90 minutes was accepted")
	}
}
