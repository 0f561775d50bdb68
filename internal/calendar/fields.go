package calendar

import (
	"errors"
	"fmt"
	"math/bits"
	"slices"
	"strconv"
	"strings"

	cron "github.com/netresearch/go-cron"
)

// cronFields has the fields from the last to the first, since the seconds may be left out. A range of the time of
// day may start one past the end, as in 24-6, which wraps round to 0.
var cronFields = []struct {
	name         string
	highestStart int
	first, last  string // values
}{
	{"day of the week", 7, "0", "6"},
	{"month", 12, "1", "12"},
	{"day of the month", 31, "1", "31"},
	{"hour", 24, "0", "23"},
	{"minute", 60, "0", "59"},
	{"second", 60, "0", "59"},
}

// Portable returns a cron expression in the form to store. A step that spans its whole field, such as */60 minutes, becomes
// that field's first value, since the parser of every release refuses it. Any other expression stays as it was written.
func Portable(expression string) string {
	fields, changed := strings.Fields(expression), false
	if len(fields) != len(cronFields) && len(fields) != len(cronFields)-1 {
		return expression
	}
	for i := 1; i < len(fields); i++ { // the parser takes */7 as the day of the week
		field, at := cronFields[i], len(fields)-1-i
		items := strings.Split(fields[at], ",")
		for n, item := range items {
			if span, isWhole := strings.CutSuffix(item, "/"+strconv.Itoa(field.highestStart)); isWhole && (span == "*" || span == field.first+"-"+field.last) {
				items[n], changed = field.first, true
			}
		}
		fields[at] = strings.Join(items, ",")
	}
	if !changed {
		return expression
	}
	return strings.Join(fields, " ")
}

// CheckFields refuses what the cron parser accepts but misreads. It is for a new rule that Parse has accepted:
// a schedule that is already stored must go on firing.
func (r Rule) CheckFields() error {
	fields := strings.Fields(r.Cron)
	slices.Reverse(fields)
	for i, field := range fields {
		for item := range strings.SplitSeq(field, ",") {
			err := checkStart(item, cronFields[i].highestStart)
			if err == nil && i == 0 {
				err = checkWeekdayStep(item)
			}
			if err != nil {
				return fmt.Errorf("gridrun: bad cron expression %q: %q in the %s field %w", r.Cron, item, cronFields[i].name, err)
			}
		}
	}
	return nil
}

// checkStart checks the start of a range. The parser drops the end after a wildcard, and wraps any number round.
func checkStart(item string, highest int) error {
	span, _, _ := strings.Cut(item, "/")
	start, _, hasEnd := strings.Cut(span, "-")
	if hasEnd && (start == "*" || start == "?") {
		return errors.New("starts a range with a wildcard: give its first value")
	}
	if n, err := strconv.Atoi(start); err == nil && n > highest {
		return errors.New("starts above the field's last value")
	}
	return nil
}

// checkWeekdayStep refuses a step that goes wrong in a range past Sunday, which the parser counts as both 7 and 0.
func checkWeekdayStep(item string) error {
	span, stepText, _ := strings.Cut(item, "/")
	start, _, hasEnd := strings.Cut(span, "-")
	step, _ := strconv.Atoi(stepText) // 0 if there is none
	if !hasEnd || step <= 1 {
		return nil
	}
	var want uint8
	for n := 0; n < bits.OnesCount8(weekdays(span)); n += step {
		want |= 1 << ((bits.TrailingZeros8(weekdays(start)) + n) % 7)
	}
	if weekdays(item) != want {
		return errors.New("has a step that passes Sunday: list the days instead")
	}
	return nil
}

// weekdays returns a bit for each day that the parser reads in a field, from Sunday on.
func weekdays(field string) uint8 {
	parsed, _ := parser.Parse("0 0 * * " + field)
	if spec, ok := parsed.(*cron.SpecSchedule); ok {
		return uint8(spec.Dow)
	}
	return 0
}
