package gridtest_test

import (
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/gridrun-go/gridrun/internal/gridtest"
)

func TestProxyTampersWithCommands(t *testing.T) {
	t.Parallel()
	const delay = 50 * time.Millisecond
	server := gridtest.StartRedis(t)
	proxy := gridtest.NewProxy(t, server.Addr())
	client := redis.NewClient(&redis.Options{Addr: proxy.Addr(), MaxRetries: -1})
	t.Cleanup(func() { _ = client.Close() })

	for key, mishap := range map[string]gridtest.Mishap{
		"lost request": {DropRequest: true}, "late request": {DelayRequest: delay},
		"lost reply": {DropReply: true}, "late reply": {DelayReply: delay},
	} {
		proxy.Tamper(func(command []string) gridtest.Mishap {
			if command[0] != "incr" {
				return gridtest.Mishap{}
			}
			return mishap
		})
		began := time.Now()
		err := client.Incr(t.Context(), key).Err()
		if took := time.Since(began); took < mishap.DelayRequest+mishap.DelayReply || (err != nil) != (mishap.DropRequest || mishap.DropReply) {
			t.Errorf("%s: the call returned %v after %v", key, err, took)
		}
		if ran := server.Client().Exists(t.Context(), key).Val() == 1; ran == mishap.DropRequest {
			t.Errorf("%s: whether Redis ran it is %t", key, ran)
		}
	}
}
