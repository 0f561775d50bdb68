package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"strconv"
	"strings"

	"github.com/redis/go-redis/v9"
)

// server is a redis-server that the benchmark has started, and so is free to empty.
type server struct {
	addr    string
	version string
	client  *redis.Client
	process *exec.Cmd
	dir     string
}

func startServer(ctx context.Context, binary string) (*server, error) {
	probe, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	s := &server{addr: probe.Addr().String()}
	host, port, err := net.SplitHostPort(s.addr)
	if err := errors.Join(err, probe.Close()); err != nil {
		return nil, err
	}
	if s.dir, err = os.MkdirTemp("", "gridrun-bench"); err != nil {
		return nil, err
	}
	s.process = exec.CommandContext(ctx, binary,
		"--bind", host, "--port", port, "--dir", s.dir, "--save", "", "--appendonly", "no")
	s.client = redis.NewClient(&redis.Options{Addr: s.addr, ReadTimeout: -1}) // FLUSHALL can take long
	if err := s.start(); err != nil {
		s.stop()
		return nil, fmt.Errorf("starting %s (choose another with -server): %w", binary, err)
	}
	s.version = s.client.InfoMap(ctx, "server").Item("Server", "redis_version")
	return s, nil
}

// start waits for the server's own word that it is ready. Anything else that answered on
// the port would be somebody else's Redis.
func (s *server) start() error {
	output, err := s.process.StdoutPipe()
	if err != nil {
		return err
	}
	if err := s.process.Start(); err != nil {
		return err
	}
	var last string
	for lines := bufio.NewScanner(output); lines.Scan(); {
		if last = lines.Text(); strings.Contains(last, "Ready to accept connections") {
			go func() { _, _ = io.Copy(io.Discard, output) }() // a full pipe would stall the server
			return nil
		}
	}
	return fmt.Errorf("it ended after saying %q", last)
}

func (s *server) stop() {
	// These fail only for what is gone already.
	_ = s.client.Close()
	if s.process.Process != nil {
		_ = s.process.Process.Kill()
		_ = s.process.Wait()
	}
	_ = os.RemoveAll(s.dir)
}

func (s *server) empty(ctx context.Context) error {
	return s.client.Do(ctx, "FLUSHALL", "SYNC").Err()
}

// usage is the CPU time that the server has spent so far, and the memory that it holds now.
type usage struct {
	cpuSeconds  float64
	memoryBytes float64
}

func (s *server) usage(ctx context.Context) (usage, error) {
	info := s.client.InfoMap(ctx, "cpu", "memory")
	if err := info.Err(); err != nil {
		return usage{}, err
	}
	user, userErr := strconv.ParseFloat(info.Item("CPU", "used_cpu_user"), 64)
	kernel, kernelErr := strconv.ParseFloat(info.Item("CPU", "used_cpu_sys"), 64)
	memory, memoryErr := strconv.ParseFloat(info.Item("Memory", "used_memory"), 64)
	return usage{cpuSeconds: user + kernel, memoryBytes: memory}, errors.Join(userErr, kernelErr, memoryErr)
}
