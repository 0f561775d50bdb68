package conn

import (
	"context"
	"fmt"
	"strconv"
)

// formatVersion numbers the layout of keys and records.
const formatVersion = 1

var metaScript = MustLoad(scripts, "meta.lua")

// RestoreMeta stores the namespace's format version and partition count again if Redis has lost them.
// It fails if another process has meanwhile created the namespace with other settings.
func (c *Conn) RestoreMeta(ctx context.Context) error {
	count, err := c.ensureMeta(ctx, c.Partitions())
	if err == nil && count != c.Partitions() {
		return fmt.Errorf("gridrun: namespace %q was created anew with %d partitions, but this process uses %d: restart it",
			c.cfg.Namespace, count, c.Partitions())
	}
	return err
}

// Absent reports whether the namespace did not exist, and Config.NoCreate left it so.
func (c *Conn) Absent() bool { return c.absent }

func (c *Conn) metaKey() string { return namespacePrefix(c.cfg.Namespace) + "meta" }

// ensureMeta creates the namespace with that many partitions unless it exists, and returns the stored count.
func (c *Conn) ensureMeta(ctx context.Context, partitions int) (int, error) {
	command := []any{"evalsha", metaScript.sha, 1, c.metaKey(), formatVersion, partitions}
	if c.cfg.NoCreate {
		command[len(command)-1] = 0
	}
	reply, err := c.retry(ctx, metaScript, command, patience{limit: c.cfg.RetryLimit})
	if err != nil {
		return 0, err
	}
	var format, count int // left zero by anything but a number
	if fields, _ := reply.([]any); len(fields) == 2 {
		if c.cfg.NoCreate && fields[0] == nil && fields[1] == nil {
			c.absent = true
			return partitions, nil
		}
		format, _ = strconv.Atoi(fmt.Sprint(fields[0]))
		count, _ = strconv.Atoi(fmt.Sprint(fields[1]))
	}
	switch {
	case format > formatVersion:
		return 0, fmt.Errorf("gridrun: namespace %q is stored in format %d, but this version reads format %d: upgrade gridrun or use another namespace",
			c.cfg.Namespace, format, formatVersion)
	case format < 1 || count < 1 || count > MaxPartitions:
		return 0, fmt.Errorf("gridrun: the hash %s does not hold a valid format and partition count: repair it or use another namespace", c.metaKey())
	}
	return count, nil
}
