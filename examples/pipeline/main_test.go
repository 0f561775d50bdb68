package main

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/gridrun-go/gridrun/internal/gridtest"
	"github.com/gridrun-go/gridrun/submission"
	"github.com/gridrun-go/gridrun/task/tasktest"
)

func TestMain(m *testing.M) { gridtest.Main(m, map[string]func(){"worker": runSlowWorker}) }

// sample writes n files, and returns their release and the manifest that it should publish.
func sample(t *testing.T, n int) (r Release, manifest string) {
	dir := t.TempDir()
	r.Manifest = filepath.Join(dir, "SHA256SUMS")
	for i := range n {
		path, content := filepath.Join(dir, strconv.Itoa(i)), []byte(strings.Repeat("x", i))
		if err := os.WriteFile(path, content, 0o600); err != nil {
			t.Fatal(err)
		}
		r.Files = append(r.Files, path)
		manifest += fmt.Sprintf("%x  %s\n", sha256.Sum256(content), path)
	}
	return r, manifest
}

func patience(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), 90*time.Second)
	t.Cleanup(cancel)
	return ctx
}

func checkPublished(t *testing.T, r Release, want string) {
	t.Helper()
	if got, err := os.ReadFile(r.Manifest); err != nil || string(got) != want {
		t.Errorf("the manifest (error: %v) is\n%swant\n%s", err, got, want)
	}
}

func checkUnpublished(t *testing.T, r Release) {
	t.Helper()
	if _, err := os.Stat(r.Manifest); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("looking for the manifest gave %v, want that there is none", err)
	}
}

func TestOnlyAnApprovedReleaseIsPublished(t *testing.T) {
	t.Parallel()
	gridtest.Each(t, func(t *testing.T, b *gridtest.Backend) {
		g := b.Open()
		r, want := sample(t, 20)
		answer := func(text string) {
			if err := run(patience(t), g, r, strings.NewReader(text), io.Discard); err != nil {
				t.Fatal(err)
			}
		}
		answer("n\n")
		checkUnpublished(t, r)
		answer("y\n")
		checkPublished(t, r, want)
	})
}

func TestMissingFileFailsTheReleaseBeforeAnyoneIsAsked(t *testing.T) {
	t.Parallel()
	gridtest.Each(t, func(t *testing.T, b *gridtest.Backend) {
		r, _ := sample(t, 2)
		r.Files = append(r.Files, r.Files[0]+"-absent")
		var printed strings.Builder
		err := run(patience(t), b.Open(), r, strings.NewReader("y\n"), &printed)
		if failure, ok := errors.AsType[*submission.Failure](err); !ok || !strings.Contains(failure.Message, "0-absent") || printed.Len() > 0 {
			t.Errorf("run returned %v and printed %q", err, &printed)
		}
		checkUnpublished(t, r)
	})
}

func TestReleaseLapsesWithoutAnAnswer(t *testing.T) {
	t.Parallel()
	r, _ := sample(t, 1)
	last := tasktest.RunResumable(t.Context(), release, r).
		Next(t.Context(), tasktest.WithChildResults("checksums", "00")).
		Next(t.Context(), tasktest.WithSignalTimeout())
	if last.Ending != submission.StateDone || last.Value {
		t.Errorf("%s with %v, %v; want done with false", last.Ending, last.Value, last.Err)
	}
	checkUnpublished(t, r)
}
