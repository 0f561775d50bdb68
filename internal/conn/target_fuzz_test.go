package conn_test

import (
	"strings"
	"testing"

	"github.com/gridrun-go/gridrun/internal/conn"
)

// The fuzz targets here only parse: they make no client and connect to nothing.

func FuzzURLIsRefusedClearlyOrUsable(f *testing.F) {
	for _, url := range []string{
		"", "redis://", "rediss://u:p@db.test:1/2?pool_size=3", "unix:///redis.sock?db=1", "unix://host", "redis:opaque", "redis://[::1",
		"redis+cluster://a.test:1?addr=b.test:2", "redis+cluster://a.test/1", "rediss+sentinel://a.test?master_name=m", "redis+sentinel://a.test",
	} {
		f.Add(url)
	}
	f.Fuzz(func(t *testing.T, url string) {
		target, err := conn.ParseURL(url)
		if err != nil && !strings.HasPrefix(err.Error(), "gridrun: ") || err == nil && (target.Name == "" || target.NewClient == nil) {
			t.Errorf("ParseURL(%q) gives %+v, %v", url, target, err)
		}
	})
}

func FuzzURLNeverShowsItsPassword(f *testing.F) {
	const secret = "s3cr3t"
	for _, text := range []string{"", "/", "?", "#", "@", "&", "%", "1/", "1?a=", " "} {
		f.Add(text, "")
		f.Add("", text)
	}
	f.Fuzz(func(t *testing.T, before, after string) {
		if strings.Contains(before+after, "@") && strings.ContainsAny(before+after, "/?") {
			t.Skip("this can be a well-formed URL of another host")
		}
		for _, scheme := range []string{"redis", "rediss+cluster", "redis+sentinel"} {
			url := scheme + "://user:" + before + secret + after + "@db.test:1"
			target, err := conn.ParseURL(url)
			if strings.Contains(target.Name, secret) || err != nil && strings.Contains(err.Error(), secret) {
				t.Errorf("ParseURL(%q) gives %q, %v", url, target.Name, err)
			}
		}
	})
}
