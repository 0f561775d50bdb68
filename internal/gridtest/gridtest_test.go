package gridtest_test

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/gridrun-go/gridrun/internal/gridtest"
)

const manyLines = 50_000 // more than a pipe holds

func TestMain(m *testing.M) {
	gridtest.Main(m, map[string]func(){
		"count": func() {
			for i := range manyLines {
				fmt.Println(i)
			}
		},
		"greet": func() {
			ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
			defer stop()
			fmt.Println(os.Getenv("GREETING"))
			<-ctx.Done()
			fmt.Println("goodbye")
		},
	})
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// connect returns a client that does not hide faults by retrying.
func connect(t *testing.T, addr string) *redis.Client {
	t.Helper()
	client := redis.NewClient(&redis.Options{Addr: addr, MaxRetries: -1, DialerRetries: 1})
	t.Cleanup(func() { must(t, client.Close()) })
	return client
}

func TestRestartedServerIsEmptyAndKeepsItsAddress(t *testing.T) {
	t.Parallel()
	s := gridtest.StartRedis(t)
	must(t, s.Client().Set(t.Context(), "key", 1, 0).Err())
	s.Kill()
	if connect(t, s.Addr()).Ping(t.Context()).Err() == nil {
		t.Fatal("a killed server answered")
	}
	s.Restart()
	if n, err := s.Client().DBSize(t.Context()).Result(); n != 0 || err != nil {
		t.Fatalf("after a restart: %d keys, error %v", n, err)
	}
}

func TestClusterSpreadsKeysOverEveryPrimary(t *testing.T) {
	t.Parallel()
	c := gridtest.StartCluster(t)
	options, err := redis.ParseClusterURL(strings.Replace(c.URL(), "+cluster", "", 1))
	must(t, err)
	client := redis.NewClusterClient(options)
	t.Cleanup(func() { must(t, client.Close()) })
	for i := range 30 {
		must(t, client.Set(t.Context(), strconv.Itoa(i), i, 0).Err())
	}
	for _, s := range c.Servers() {
		if s.Client().DBSize(t.Context()).Val() == 0 {
			t.Errorf("%s holds no key", s.Addr())
		}
	}
}

func TestDroppedCommandRunsButIsNotAnswered(t *testing.T) {
	t.Parallel()
	s := gridtest.StartRedis(t)
	p := gridtest.NewProxy(t, s.Addr())
	client := connect(t, p.Addr())
	const value = "\n$1\r\n\xff "
	p.DropReplies(func(command []string) bool { return command[0] == "append" && command[2] == value })

	if client.Append(t.Context(), "key", value).Err() == nil {
		t.Error("the reply arrived")
	}
	if got := client.Get(t.Context(), "key").Val(); got != value || p.Dropped() != 1 {
		t.Errorf("stored %q with %d replies dropped, want %q with 1", got, p.Dropped(), value)
	}
	p.DropReplies(nil)
	must(t, client.Append(t.Context(), "key", value).Err())
}

func TestCutSubscribersSparesOtherConnections(t *testing.T) {
	t.Parallel()
	p := gridtest.NewProxy(t, gridtest.StartRedis(t).Addr())
	client := connect(t, p.Addr())
	before, err := client.ClientID(t.Context()).Result()
	must(t, err)
	sub := client.SSubscribe(t.Context(), "channel")
	t.Cleanup(func() { must(t, sub.Close()) })
	_, err = sub.Receive(t.Context())
	must(t, err)

	p.CutSubscribers()
	if _, err := sub.Receive(t.Context()); err == nil {
		t.Error("the subscriber is still connected")
	}
	if after := client.ClientID(t.Context()).Val(); after != before {
		t.Errorf("connection %d was replaced by %d", before, after)
	}
}

func TestProxyIsUnreachableWhileDown(t *testing.T) {
	t.Parallel()
	p := gridtest.NewProxy(t, gridtest.StartRedis(t).Addr())
	client := connect(t, p.Addr())
	must(t, client.Ping(t.Context()).Err())
	p.Down()
	if client.Ping(t.Context()).Err() == nil {
		t.Error("Redis answered through a proxy that is down")
	}
	p.Up()
	must(t, connect(t, p.Addr()).Ping(t.Context()).Err())
}

func TestProcessOutputWaitsForItsReader(t *testing.T) {
	t.Parallel()
	p := gridtest.StartProcess(t, "count", nil)
	must(t, p.Wait())
	n := 0
	for line := range p.Lines() {
		if line != strconv.Itoa(n) {
			t.Fatalf("line %d is %q", n, line)
		}
		n++
	}
	if n != manyLines {
		t.Errorf("got %d lines, want %d", n, manyLines)
	}
}

func TestThawedProcessCanStopCleanly(t *testing.T) {
	t.Parallel()
	p := gridtest.StartProcess(t, "greet", map[string]string{"GREETING": "hello"})
	first := gridtest.Receive(t, p.Lines())
	p.Freeze()
	p.Terminate()
	p.Thaw()
	if last := gridtest.Receive(t, p.Lines()); first != "hello" || last != "goodbye" {
		t.Errorf("the process said %q and %q", first, last)
	}
	must(t, p.Wait())
}

func TestKilledProcessHasNoLastWord(t *testing.T) {
	t.Parallel()
	p := gridtest.StartProcess(t, "greet", nil)
	gridtest.Receive(t, p.Lines())
	p.Kill()
	if line, ok := <-p.Lines(); ok || p.Wait() == nil {
		t.Errorf("the process said %q and ended with %v", line, p.Wait())
	}
}
