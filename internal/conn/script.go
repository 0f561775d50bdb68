package conn

import (
	"crypto/sha1"
	"embed"
	"encoding/hex"
	"fmt"
	"io/fs"
	"path"
	"strings"
)

var (
	//go:embed ping.lua meta.lua
	scripts embed.FS
	//go:embed prelude.lua
	prelude string
)

// Script is a Lua script, ready to run on any partition of any grid.
type Script struct {
	name        string
	unconfirmed bool
	source, sha any // strings, boxed once
}

// MustLoad reads a script and puts the prelude before it. A line "--include name" stands for the
// file include/name.lua beside the script. Includes may include others, and each is expanded only
// where it is first mentioned. A line "--unconfirmed" says that no promise rests on the script, so
// that it need not wait for replicas. MustLoad panics if a file is missing.
func MustLoad(files fs.FS, file string) *Script {
	var source strings.Builder
	source.WriteString(prelude)

	included := map[string]bool{}
	var expand func(name string)
	expand = func(name string) {
		text, err := fs.ReadFile(files, name)
		if err != nil {
			panic(fmt.Sprintf("gridrun: loading script %s: %v", file, err))
		}
		for line := range strings.Lines(string(text)) {
			words := strings.Fields(line)
			if len(words) != 2 || words[0] != "--include" {
				source.WriteString(strings.TrimRight(line, "\r\n") + "\n")
			} else if !included[words[1]] {
				included[words[1]] = true
				expand(path.Join(path.Dir(file), "include", words[1]+".lua"))
			}
		}
	}
	expand(file)

	sum := sha1.Sum([]byte(source.String()))
	return &Script{name: path.Base(file), unconfirmed: strings.Contains(source.String(), "\n--unconfirmed\n"), source: source.String(), sha: hex.EncodeToString(sum[:])}
}
