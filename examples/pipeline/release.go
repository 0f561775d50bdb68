package main

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/gridrun-go/gridrun/executor"
	"github.com/gridrun-go/gridrun/task"
)

// Checksum hashes one file.
type Checksum struct {
	task.Returns[string]
	Path string
}

// Type implements task.Task.
func (Checksum) Type() string { return "release.checksum" }

// Release publishes the checksums of some files, once that is approved. Its result says whether it was.
type Release struct {
	task.Resumes[struct{}, bool]
	Files    []string
	Manifest string // the file to write
}

// Type implements task.ResumableTask.
func (Release) Type() string { return "release.publish" }

// Approval tells a Release whether to publish.
const Approval task.Signal[bool] = "approval"

const approvalTimeout = 24 * time.Hour

func register(ex executor.Executor) {
	executor.Handle(ex, checksum)
	executor.HandleResumable(ex, release)
}

func checksum(_ context.Context, _ *task.Environment, t Checksum) (string, error) {
	file, err := os.Open(t.Path)
	if err != nil {
		return "", task.Permanent(err)
	}
	defer file.Close()
	hash := sha256.New()
	if _, err := io.Copy(hash, file); err != nil {
		return "", task.Permanent(err)
	}
	return fmt.Sprintf("%x", hash.Sum(nil)), nil
}

// release runs from the top up to three times: as far as the children, as far as the approval, and
// to the end. Between those it holds no worker.
func release(ctx context.Context, env *task.ResumableEnvironment[struct{}], t Release) (bool, error) {
	items := make([]Checksum, len(t.Files))
	for i, path := range t.Files {
		items[i].Path = path
	}
	sums, err := task.Spawn(env, "checksums", items).Wait(ctx)
	if err != nil {
		return false, err
	}
	var manifest strings.Builder
	for i, sum := range sums {
		if sum.Err != nil {
			return false, task.Permanent(sum.Err)
		}
		fmt.Fprintf(&manifest, "%s  %s\n", sum.Result, t.Files[i])
	}

	approved, err := Approval.Wait(ctx, env, approvalTimeout)
	if errors.Is(err, task.ErrSignalTimeout) {
		return false, nil
	}
	if !approved {
		return false, err
	}
	return true, publish(t.Manifest, manifest.String())
}

// publish is safe to repeat, and never shows half a manifest.
func publish(path, manifest string) error {
	draft := path + "." + rand.Text()
	if err := os.WriteFile(draft, []byte(manifest), 0o644); err != nil {
		return err
	}
	return os.Rename(draft, path)
}
