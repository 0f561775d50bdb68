package calendar_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gridrun-go/gridrun/internal/calendar"
)

func parse(t *testing.T, rule calendar.Rule) *calendar.Timetable {
	t.Helper()
	timetable, err := rule.Parse()
	if err != nil {
		t.Fatal(err)
	}
	return timetable
}

func instant(t *testing.T, text string) time.Time {
	t.Helper()
	at, err := time.Parse("2006-01-02T15:04Z07:00", text)
	if err != nil {
		t.Fatal(err)
	}
	return at
}

func TestFiringsFollowTheStatedRules(t *testing.T) {
	t.Parallel()
	const paris, newYork, lordHowe = "Europe/Paris", "America/New_York", "Australia/Lord_Howe"
	cron := func(expression, zone string) calendar.Rule { return calendar.Rule{Cron: expression, Zone: zone} }
	for _, c := range []struct {
		name  string
		rule  calendar.Rule
		times string // a start, and then the firings
	}{
		{"zone", cron("@daily", "Asia/Kathmandu"), "2026-01-01T00:00Z 2026-01-02T00:00+05:45"},
		{"seconds first", cron("0 5 * * * *", ""), "2026-01-01T00:00Z 2026-01-01T00:05Z 2026-01-01T01:05Z"},
		{"either day", cron("0 0 1 * MON", ""), "2026-03-29T00:00Z 2026-03-30T00:00Z 2026-04-01T00:00Z 2026-04-06T00:00Z"},
		{"leap day", cron("0 0 29 2 *", paris), "2096-03-01T00:00Z 2104-02-29T00:00+01:00"},
		{"end of a leap year", cron("0 12 * * *", paris), "2040-12-30T13:00Z 2040-12-31T12:00+01:00 2041-01-01T12:00+01:00"},

		{"skipped", cron("30 2 * * *", paris), "2026-03-28T12:00Z 2026-03-29T03:00+02:00 2026-03-30T02:30+02:00"},
		{"several skipped", cron("0,30 2,3 * * *", newYork), "2026-03-08T00:00Z 2026-03-08T03:00-04:00 2026-03-08T03:30-04:00"},
		{"skipped midnight", cron("@daily", "America/Santiago"), "2026-09-05T12:00Z 2026-09-06T01:00-03:00 2026-09-07T00:00-03:00"},
		{"skipped half hour", cron("15 2 * * *", lordHowe), "2026-10-03T00:00Z 2026-10-04T02:30+11:00 2026-10-05T02:15+11:00"},
		{"skipped day", cron("0 9 * * *", "Pacific/Apia"), "2011-12-29T10:00-10:00 2011-12-31T00:00+14:00 2011-12-31T09:00+14:00"},
		{"skipped, hourly", cron("30 * * * *", paris), "2026-03-29T01:00+01:00 2026-03-29T01:30+01:00 2026-03-29T03:30+02:00"},

		{"repeated", cron("30 2 * * *", paris), "2026-10-24T12:00Z 2026-10-25T02:30+02:00 2026-10-26T02:30+01:00"},
		{"from within the repeat", cron("30 1 * * *", newYork), "2026-11-01T01:10-05:00 2026-11-02T01:30-05:00"},
		{"just after the repeat", cron("0 1,2 * * *", newYork), "2026-11-01T00:00Z 2026-11-01T01:00-04:00 2026-11-01T02:00-05:00"},
		{"repeated midnight", cron("@daily", "America/Havana"), "2026-10-31T12:00Z 2026-11-01T00:00-04:00 2026-11-02T00:00-05:00"},
		{"repeated half hour", cron("45 1 * * *", lordHowe), "2026-04-04T00:00Z 2026-04-05T01:45+11:00 2026-04-06T01:45+10:30"},
		{"repeated, hourly", cron("30 * * * *", paris), "2026-10-25T02:00+02:00 2026-10-25T02:30+02:00 2026-10-25T02:30+01:00 2026-10-25T03:30+01:00"},

		{"interval", calendar.Rule{Every: 86_400_000, Zone: paris}, "2026-03-28T12:00Z 2026-03-29T00:00+01:00 2026-03-30T01:00+02:00"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			timetable, times := parse(t, c.rule), strings.Fields(c.times)
			for i, want := range times[1:] {
				if got := timetable.Next(instant(t, times[i])); !got.Equal(instant(t, want)) {
					t.Errorf("after %s comes %v, want %s", times[i], got, want)
				}
			}
		})
	}
}

func TestDailyScheduleFiresOnceOnEveryDate(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"Europe/Dublin", "America/New_York", "America/Havana", "Australia/Lord_Howe", "Africa/Casablanca", "Antarctica/Troll"} {
		for _, expression := range []string{"0 0 * * *", "30 1 * * *", "0 2 * * *", "59 2 * * *"} {
			timetable := parse(t, calendar.Rule{Cron: expression, Zone: name})
			at := timetable.Next(instant(t, "2036-01-01T00:00Z")) // zone files change from lists to rules in 2037
			for range 6 * 365 {
				next := timetable.Next(at)
				if want := time.Date(at.Year(), at.Month(), at.Day()+1, 0, 0, 0, 0, time.UTC); next.Format(time.DateOnly) != want.Format(time.DateOnly) {
					t.Fatalf("%q in %s: after %v comes %v", expression, name, at, next)
				}
				at = next
			}
		}
	}
}

func TestMissedFiringsFollowThePolicy(t *testing.T) {
	t.Parallel()
	const year = 365 * 24 * 3600
	owed := instant(t, "2026-01-01T00:00Z")
	for _, c := range []struct {
		name   string
		missed calendar.Missed
		now    int // this and the rest are seconds after owed
		want   []int
		next   int
	}{
		{"early", calendar.FireLatest, -1, nil, 0},
		{"on time", calendar.FireNone, 0, []int{0}, 60},
		{"just tolerated", calendar.FireNone, 10, []int{0}, 60},
		{"just missed", calendar.FireNone, 11, nil, 60},
		{"none, and one on time", calendar.FireNone, 130, []int{120}, 180},
		{"latest of one", calendar.FireLatest, 11, []int{0}, 60},
		{"latest of a year", calendar.FireLatest, year + 30, []int{year}, year + 60},
		{"latest, and one on time", calendar.FireLatest, 185, []int{120, 180}, 240},
		{"all", calendar.FireAll, 90, []int{0, 60}, 120},
		{"all, a batch at a time", calendar.FireAll, year, []int{0, 60, 120}, 180},
	} {
		for _, rule := range []calendar.Rule{{Cron: "* * * * *", Zone: "Europe/Paris"}, {Every: 60_000}} {
			times, next := parse(t, rule).Due(owed, owed.Add(time.Duration(c.now)*time.Second), c.missed, 3)
			var got []int
			for _, at := range append(times, next) {
				got = append(got, int(at.Sub(owed)/time.Second))
			}
			if !slices.Equal(got, slices.Concat(c.want, []int{c.next})) {
				t.Errorf("%s, %+v: got %v, want %v and then %d", c.name, rule, got, c.want, c.next)
			}
		}
	}
}
