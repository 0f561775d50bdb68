package formatsuite

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	codeSpan    = regexp.MustCompile("`([^`]+)`")
	placeholder = regexp.MustCompile(`<[^>]+>`)
	keyRow      = regexp.MustCompile(`^\| (.+?) \| (string|hash|list|set|sorted set|stream)(?:e?s)? \|`)
)

// inProse is the keys that the page names outside its tables.
var inProse = map[string]string{"executors": "hash", "heartbeats": "sorted set", "admission": "string", "admission:lease": "string", "event-queues": "hash"}

// keyPattern matches "<type> <name>" for a key of a partition.
func keyPattern(kind, name string) *regexp.Regexp {
	pattern := placeholder.ReplaceAllStringFunc(regexp.QuoteMeta(name), func(part string) string {
		switch part {
		case "<shard>":
			return `\d+`
		case "<lane>", "<scope>":
			return `.+`
		}
		return `[^:]+` // a colon in a name is escaped
	})
	kind = strings.Replace(kind, "sorted set", "zset", 1)
	return regexp.MustCompile(`^` + kind + ` gridrun:` + namespace + `:\{\d+\.\d+\}:` + pattern + `$`)
}

// storagePage returns docs/storage.md, and the format version that it describes.
func storagePage(t *testing.T) (page, version string) {
	t.Helper()
	page = string(must(os.ReadFile("../../docs/storage.md")))
	found := regexp.MustCompile(`format version (\d+)`).FindStringSubmatch(page)
	if found == nil {
		t.Fatal("docs/storage.md names no format version")
	}
	return page, found[1]
}

func TestEveryStoredKeyIsDocumented(t *testing.T) {
	page, version := storagePage(t)
	checkDocumented(t, page, readFixture(t, version))
}

func checkDocumented(t *testing.T, page string, keys []storedKey) {
	t.Helper()
	patterns := []*regexp.Regexp{regexp.MustCompile(`^hash gridrun:` + namespace + `:meta$`)}
	for name, kind := range inProse {
		if strings.Contains(page, "`"+name+"`") {
			patterns = append(patterns, keyPattern(kind, name))
		}
	}
	var prefix string
	for line := range strings.Lines(page) {
		if strings.HasPrefix(line, "## Event queues") {
			prefix = "events:<queue>:"
		} else if strings.HasPrefix(line, "## ") {
			prefix = ""
		} else if row := keyRow.FindStringSubmatch(line); row != nil {
			for _, name := range codeSpan.FindAllStringSubmatch(row[1], -1) {
				patterns = append(patterns, keyPattern(row[2], prefix+name[1]))
			}
		}
	}

	for _, key := range keys {
		if !slices.ContainsFunc(patterns, func(p *regexp.Regexp) bool { return p.MatchString(key.kind + " " + key.name) }) {
			t.Errorf("docs/storage.md does not describe the %s %s", key.kind, key.name)
		}
	}
}
