package format

import (
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/gridrun-go/gridrun/internal/script"
)

// WithLua adds the format to a library: the constants of the module "format", and the modules
// "format.record", "format.lane" and "format.lock", which each have the functions parse and encode, and the
// names of their fields.
func WithLua(library script.Library) script.Library {
	return library.WithConstants("format", luaConstants()).WithSources(map[string]string{
		"format/record.lua": recordLayout.lua(),
		"format/lane.lua":   laneLayout.lua(),
		"format/lock.lua":   lockLayout.lua(),
	})
}

func luaConstants() script.Constants {
	return script.Constants{
		"UNSTORED":  letter(Unstored),
		"READY":     letter(Ready),
		"DELAYED":   letter(Delayed),
		"BLOCKED":   letter(Blocked),
		"HELD":      letter(Held),
		"EXECUTING": letter(Executing),
		"SUSPENDED": letter(Suspended),
		"RETRYING":  letter(Retrying),
		"DONE":      letter(Done),
		"FAILED":    letter(Failed),
		"CANCELLED": letter(Cancelled),

		"HAS_CHECKPOINT":     letter(HasCheckpoint),
		"HAS_STEPS":          letter(HasSteps),
		"HAS_ERRORS":         letter(HasErrors),
		"HAS_PROGRESS":       letter(HasProgress),
		"HAS_CHILDREN":       letter(HasChildren),
		"HAS_SIGNALS":        letter(HasSignals),
		"HAS_LOG":            letter(HasLog),
		"HAS_UNDOS":          letter(HasUndos),
		"HAS_LARGE_PAYLOAD":  letter(HasLargePayload),
		"AWAITS_CHILDREN":    letter(AwaitsChildren),
		"AWAITS_SIGNAL":      letter(AwaitsSignal),
		"AWAITS_BATCH":       letter(AwaitsBatch),
		"POSSIBLE_DUPLICATE": letter(PossibleDuplicate),
		"KEPT_IN_LINE":       letter(KeptInLine),
		"DEADLINE_WAIVED":    letter(DeadlineWaived),
		"SKIPPED":            letter(Skipped),
		"SET_ASIDE":          letter(SetAside),
		"LARGE_VALUE":        strconv.Itoa(LargeValue),

		"ROLE_TASK":    strconv.Quote(string(RoleTask)),
		"ROLE_LOCAL":   strconv.Quote(string(RoleLocal)),
		"ROLE_NOTICE":  strconv.Quote(string(RoleNotice)),
		"KEYLESS_FLAG": strconv.Quote(keylessFlag),
		"SUSPECT_FLAG": strconv.Quote(suspectFlag),
		"KEY_FLAG":     strconv.Quote(encryptionKeyFlag),

		"STEP_RESERVED": luaStepField(reservedStepByte),
		"STEP_DECISION": luaStepField(StepDecision),
		"STEP_FAILURES": luaStepField(StepFailures),
		"MAX_LOG_LINES": strconv.Itoa(MaxLogLines),
		"MAX_LOG_BYTES": strconv.Itoa(MaxLogBytes),

		// A pattern costs less than a module that parses the whole text.
		"LANE_QUEUE_TYPE_FLAGS": strconv.Quote(laneLayout.capturing(laneQueue, laneType, laneFlags)),
		"RECORD_PARTS":          strconv.Quote(recordParts()),
		"RECORD_PARTS_NO_SINCE": strconv.Quote(recordParts(recordSince)),

		"EACH_TENANT":         strconv.Quote(string(EachTenant)),
		"USUAL_STRIDE":        strconv.Itoa(usualStride),
		"CROWDED":             strconv.Itoa(crowded),
		"LARGE_RING":          strconv.Itoa(largeRing),
		"DEBOUNCE_KEY_PREFIX": strconv.Quote(debounceKeyPrefix),
		"ADDRESS_LENGTH":      strconv.Itoa(addressLength),

		"BLANK_RECORD": strconv.Quote(recordLayout.join(blankRecord())),
		"BLANK_LANE":   strconv.Quote(Lane{}.String()),
		"BLANK_LOCK":   strconv.Quote(lockLayout.join(lockLayout.blank())),

		"DAMAGED_TASK":     strconv.Quote(string(DamagedTask)),
		"DAMAGED_KEY":      strconv.Quote(string(DamagedKey)),
		"DAMAGED_EFFECT":   strconv.Quote(string(DamagedEffect)),
		"DAMAGED_SCHEDULE": strconv.Quote(string(DamagedSchedule)),
		"DAMAGED_ROUTES":   strconv.Quote(string(DamagedRoutes)),
		"DAMAGED_LANE":     strconv.Quote(Lane{Type: "gridrun.damaged"}.String()), // for a record that has lost its own

		"DEFAULT_MAX_RECOVERIES": strconv.Itoa(DefaultMaxRecoveries),
		"DEFAULT_KEEP_DONE":      fmt.Sprint(MillisOf(DefaultKeepDone)),
		"DEFAULT_KEEP_FAILED":    fmt.Sprint(MillisOf(DefaultKeepFailed)),

		"ALL_OPTIONS":             options(func(reflect.StructField) bool { return true }),
		"FAST_SUBMIT_OPTIONS":     fastOptions("submit"),
		"FAST_SUCCESSOR_OPTIONS":  fastOptions("successor"),
		"FAST_TIMER_OPTIONS":      fastOptions("timer"),
		"FAST_CLAIM_OPTIONS":      fastOptions("claim"),
		"FAST_CHECKPOINT_OPTIONS": fastOptions("checkpoint"),
		"FAST_FINISH_OPTIONS":     fastOptions("finish"),
		"FAST_EXPIRE_OPTIONS":     fastOptions("expire"),
		"FAST_TIMER_MARKS":        onlyMarks(passiveMarks...),
		"FAST_CHECKPOINT_MARKS":   onlyMarks(passiveMarks...),
		"FAST_FINISH_MARKS":       onlyMarks(HasCheckpoint, HasSteps),

		"RAISED_VERSION": strconv.Itoa(Raised),
		"NEWEST_VERSION": strconv.Itoa(Newest),
		"RAISED_SUFFIX":  strconv.Quote(raisedSuffix),
		"FENCED_KEYS":    wordSet(fencedKeys),
	}
}

func letter[T ~byte](value T) string { return strconv.Quote(string(rune(value))) }

// wordSet returns a Lua string with a space on both sides of each word. Unlike a table, it costs nothing to build.
func wordSet(words []string) string { return strconv.Quote(" " + strings.Join(words, " ") + " ") }

// passiveMarks only describe a task's data and past runs, so they change nothing about a timer or a checkpoint.
var passiveMarks = []Mark{
	HasCheckpoint, HasSteps, HasErrors, HasProgress, HasChildren, HasSignals, HasLog, HasUndos, HasLargePayload,
	PossibleDuplicate, AwaitsBatch,
}

// onlyMarks returns a Lua pattern that matches a record's marks if it has none but these.
func onlyMarks(marks ...Mark) string { return strconv.Quote("^[" + string(marks) + "]*$") }

// fastOptions returns the policy's fields that a fast path accepts.
func fastOptions(path string) string {
	return options(func(field reflect.StructField) bool {
		return slices.Contains(strings.Split(field.Tag.Get("fast"), ","), path)
	})
}

// options returns "<stored name>:<Lua type>" for each of the policy's fields that is picked.
func options(picks func(reflect.StructField) bool) string {
	var words []string
	for field := range reflect.TypeFor[Policy]().Fields() {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); picks(field) {
			words = append(words, name+":"+luaType(field.Type))
		}
	}
	return wordSet(words)
}

// luaType returns the type that Lua decodes a Go type's JSON as.
func luaType(t reflect.Type) string {
	switch t.Kind() {
	case reflect.Pointer:
		return luaType(t.Elem())
	case reflect.Bool:
		return "boolean"
	case reflect.String:
		return "string"
	case reflect.Map, reflect.Slice, reflect.Struct:
		return "table"
	}
	return "number"
}

const luaModule = `return {
  names = '%[6]s',
  parse = function(text)
    local %[1]s = string.match(text, '^%[2]s$')
    if not %[3]s then return nil end
    return {%[4]s}
  end,
  encode = function(fields)
    return %[5]s
  end,
}
`

// lua returns a module that turns the stored text into a table of strings by the fields' names, and back.
// Its parse returns nil for a damaged text.
func (l *layout) lua() string {
	var names, captures, entries, reads []string
	for _, f := range l.fields {
		names, captures = append(names, f.name), append(captures, "("+f.pattern+")")
		entries, reads = append(entries, f.name+" = "+f.name), append(reads, "fields."+f.name)
	}
	locals, pattern, joined := strings.Join(names, ", "), l.join(captures), strings.Join(reads, " .. '"+l.separator+"' .. ")
	if l.tail != "" {
		locals, pattern, joined = locals+", "+l.tail, pattern+"("+rest+")", joined+" .. fields."+l.tail
		entries = append(entries, l.tail+" = "+l.tail)
	}
	return fmt.Sprintf(luaModule, locals, pattern, names[0], strings.Join(entries, ", "), joined, strings.Join(names, " "))
}
