package main

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/gridrun-go/gridrun/internal/gridtest"
)

func TestMain(m *testing.M) { gridtest.Main(m, nil) }

func TestBalancesComeOutRightAfterAnAccountParks(t *testing.T) {
	t.Parallel()
	const want = `rent      1000
savings   2000
travel     100
rent       200
savings   2100
savings      0
travel is parked with 2 entries waiting: a balance of 100 does not cover 300
travel is resumed with an overdraft
travel     500
travel     550
`
	gridtest.Each(t, func(t *testing.T, b *gridtest.Backend) {
		ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
		defer cancel()
		var got strings.Builder
		if err := run(ctx, b.Open(), &got); err != nil || got.String() != want {
			t.Errorf("run returned %v and printed\n%swant\n%s", err, &got, want)
		}
	})
}
