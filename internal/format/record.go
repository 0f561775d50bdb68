package format

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
)

var recordLayout = &layout{separator: " ", tail: "tenant"}

// The fields of a record, in their stored order. A pattern must be a constant, or Go would add its field later.
var (
	recordState      = recordLayout.add("state", "["+stateLetters+"]")
	recordVersion    = recordLayout.add("version", number)
	recordSubmitted  = recordLayout.add("submitted", number)
	recordSince      = recordLayout.add("since", number)
	recordRan        = recordLayout.add("ran", number)
	recordFailures   = recordLayout.add("failures", number)
	recordRecoveries = recordLayout.add("recoveries", number)
	recordDue        = recordLayout.add("due", optionalNumber)
	recordMarks      = recordLayout.add("marks", optionalWord)
	recordWatchers   = recordLayout.add("watchers", optionalWord)
	recordToken      = recordLayout.add("token", optionalWord)
	recordLane       = recordLayout.add("lane", lanePattern)
	recordKey        = recordLayout.add("key", optionalWord)
	recordPolicy     = recordLayout.add("policy_text", untilTenant)
)

const untilTenant = "[^" + tenantMark + "]*"

// recordParts returns a Lua pattern that cuts a record in four: what comes before the time of its submit, that time, the
// fields after it, and the tenant. The third part leaves out the skipped fields, which must lead it. Tasks that
// were submitted apart mostly differ in only their times and tenants, so a script can work out once what becomes of them all.
func recordParts(skipped ...int) string {
	before, after := "", ""
	for _, f := range recordLayout.fields[:recordSubmitted] {
		before += f.pattern + recordLayout.separator
	}
	for _, position := range skipped {
		after += recordLayout.separator + recordLayout.fields[position].pattern
	}
	return "^(" + before + ")(" + number + ")" + after + "(" + recordLayout.separator + untilTenant + ")(" + rest + ")$"
}

// A Record is what is stored about a submission besides its payload and other values. It leaves out the
// ID, so that the submissions of one batch share one text, which is parsed once.
type Record struct {
	State      State
	Version    int64  // counts the changes that were announced
	Born       int64  // when it was submitted, in Unix microseconds
	Since      Millis // when it entered its state
	Ran        Millis // in runs that have ended
	Failures   int    // attempts used
	Recoveries int    // workers lost in a row
	Due        Millis // the end of a delay or, once final, of the retention; 0 if there is none
	Marks      string // a Mark for each letter
	Watchers   string // a letter, single or doubled, for each channel on which its changes are announced
	Token      string // of the last claim
	Lane       Lane
	Key        string
	Policy     Policy
	Tenant     string // its name; empty if it has none
}

// A State is where a submission is in its life.
type State byte

// The states.
const (
	Unstored  State = '-' // on its way to the script that stores it
	Ready     State = 'r' // waits for a worker
	Delayed   State = 'd' // waits for the time of its first run
	Blocked   State = 'b' // waits for its sequence key
	Held      State = 'h' // its submitter will run it, and has not begun
	Executing State = 'x'
	Suspended State = 's' // has yielded
	Retrying  State = 't' // waits out its backoff
	Done      State = 'D'
	Failed    State = 'F'
	Cancelled State = 'C'
)

// stateLetters begins with Unstored, since its letter stands for itself only there in a Lua pattern.
const stateLetters = string(Unstored) + string(Ready) + string(Delayed) + string(Blocked) + string(Held) + string(Executing) +
	string(Suspended) + string(Retrying) + string(Done) + string(Failed) + string(Cancelled)

// Final reports whether a submission in this state has ended.
func (s State) Final() bool { return s == Done || s == Failed || s == Cancelled }

// A Mark is a fact about a submission. Most say that it has some optional data, so that the others pay
// for none of it.
type Mark byte

// The marks.
const (
	HasCheckpoint     Mark = 'c'
	HasSteps          Mark = 's'
	HasErrors         Mark = 'e'
	HasProgress       Mark = 'p'
	HasChildren       Mark = 'f'
	HasSignals        Mark = 'g'
	HasLog            Mark = 'o'
	HasUndos          Mark = 'u' // or is in a step that will store one
	HasLargePayload   Mark = 'l' // of LargeValue bytes or more
	AwaitsChildren    Mark = 'j'
	AwaitsSignal      Mark = 'n'
	AwaitsBatch       Mark = 'b' // it heads its key's line, and waits for the batch to fill
	PossibleDuplicate Mark = 'r' // an earlier run may have done some of the next one's work
	KeptInLine        Mark = 'k' // it has failed, but stays in its key's line
	Skipped           Mark = 'i' // an operator let its key go on without it
	SetAside          Mark = 'z' // its record was damaged, and this one stands in for it
	DeadlineWaived    Mark = 'w' // an operator retried it after its deadline
)

// LargeValue is the size from which scripts read values one at a time, to keep a reply within its bound.
const LargeValue = 16 << 10

// Has reports whether the record has a mark.
func (r *Record) Has(mark Mark) bool { return strings.IndexByte(r.Marks, byte(mark)) >= 0 }

// IsSkipped reports whether the submission is final, and its key has gone on without it. The original release leaves the
// mark on a task that it retries.
func (r *Record) IsSkipped() bool {
	return r.Has(Skipped) && (r.State == Failed || r.State == Cancelled) && !r.Has(KeptInLine)
}

// ParseRecord reads a stored record.
func ParseRecord(text string) (*Record, error) {
	fields, tenant := CutTenant(text)
	f, whole := recordLayout.split(fields)
	if !whole || len(f[recordState]) != 1 || !strings.Contains(stateLetters, f[recordState]) {
		return nil, fmt.Errorf("gridrun: stored record %q is damaged", text)
	}
	damaged := false
	number := func(field int) int64 {
		if f[field] == "" {
			return 0
		}
		n, err := strconv.ParseInt(f[field], 10, 64)
		damaged = damaged || err != nil
		return n
	}
	r := &Record{
		State: State(f[recordState][0]), Version: number(recordVersion), Born: number(recordSubmitted),
		Since: Millis(number(recordSince)), Ran: Millis(number(recordRan)), Due: Millis(number(recordDue)),
		Failures: int(number(recordFailures)), Recoveries: int(number(recordRecoveries)),
		Marks: f[recordMarks], Watchers: f[recordWatchers], Token: f[recordToken], Key: Unescape(f[recordKey]),
	}
	if tenant != NoTenant {
		r.Tenant = tenant.Name()
	}
	var err error
	if r.Lane, err = ParseLane(f[recordLane]); err == nil && f[recordPolicy] != "" {
		err = json.Unmarshal([]byte(f[recordPolicy]), &r.Policy)
	}
	if r.Policy.Debounce != nil && strings.HasPrefix(r.Key, debounceKeyPrefix) {
		r.Key = ""
	}
	if damaged || err != nil {
		return nil, fmt.Errorf("gridrun: stored record %q is damaged", text)
	}
	return r, nil
}

// A RecordParser reads the records of a claim, most of which differ from the one before in only the time of their submit
// and their tenant.
type RecordParser struct {
	last          *Record
	before, after string // the text of last around that time, without its tenant
}

// Parse is ParseRecord, but gives Born and Tenant apart. Alike records share the rest, in which those two are zero.
func (p *RecordParser) Parse(text string) (shared *Record, born int64, tenant string, err error) {
	fields, stored := CutTenant(text)
	if stored != NoTenant {
		tenant = stored.Name()
	}
	before, submitted, after := recordLayout.cut(fields, recordSubmitted)
	if born, err = strconv.ParseInt(submitted, 10, 64); err != nil || p.last == nil || before != p.before || after != p.after {
		if p.last, err = ParseRecord(text); err != nil {
			return nil, 0, "", err
		}
		p.last.Born, p.last.Tenant, p.before, p.after = 0, "", before, after
	}
	return p.last, born, tenant, nil
}

// A Draft is the part of a new record that its submitter decides. A script adds the state and the times.
type Draft struct {
	Marks, Watchers, Token string
	Lane                   Lane
	Key                    string
	Policy                 string // from Policy.Encode
	Tenant                 Tenant
}

// String returns the draft as a record in the state Unstored.
func (d Draft) String() string {
	f := blankRecord()
	f[recordMarks], f[recordWatchers], f[recordToken] = d.Marks, d.Watchers, d.Token
	f[recordLane], f[recordKey], f[recordPolicy] = d.Lane.String(), Escape(d.Key), d.Policy
	return recordLayout.join(f) + string(d.Tenant)
}

func blankRecord() []string {
	f := recordLayout.blank()
	f[recordState], f[recordLane] = string(Unstored), Lane{}.String()
	return f
}
