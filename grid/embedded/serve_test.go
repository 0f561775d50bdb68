package embedded_test

import (
	"net"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/gridrun-go/gridrun/grid/embedded"
	"github.com/gridrun-go/gridrun/internal/conn"
	"github.com/gridrun-go/gridrun/internal/gridtest"
)

func TestServedGridIsSharedOverLoopbackUntilClosed(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	g, url, err := embedded.Serve(ctx, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer g.Close()
	addr := netip.MustParseAddrPort(strings.TrimPrefix(url, "redis://"))
	if !addr.Addr().IsLoopback() {
		t.Errorf("it listens on %s", addr)
	}

	host, guest := (*conn.Conn)(g), (*conn.Conn)(gridtest.Open(t, url))
	for _, c := range []*conn.Conn{host, guest} {
		if _, err := c.Run(ctx, 0, increment); err != nil {
			t.Fatal(err)
		}
	}
	if got := guest.Client().Get(ctx, "n").Val(); got != "2" {
		t.Errorf("an increment from each side gave %q", got)
	}
	if err := guest.Client().Set(ctx, "brief", 1, 10*time.Millisecond).Err(); err != nil {
		t.Fatal(err)
	}
	gridtest.Eventually(t, "a guest's key expires", func() bool { return guest.Client().Exists(ctx, "brief").Val() == 0 })

	if _, _, err := embedded.Serve(ctx, int(addr.Port())); err == nil || !strings.Contains(err.Error(), "another port") {
		t.Errorf("serving on a port in use gave %v", err)
	}

	idle, err := new(net.Dialer).DialContext(ctx, "tcp", addr.String())
	if err != nil {
		t.Fatal(err)
	}
	defer idle.Close()
	g.Close()
	if _, err := idle.Read(make([]byte, 1)); err == nil {
		t.Error("a connection outlived the grid")
	}
}
