package grid_test

import (
	"context"
	"fmt"
	"log"

	"github.com/gridrun-go/gridrun/grid"
	"github.com/gridrun-go/gridrun/grid/embedded"
)

func Example() {
	ctx := context.Background()

	// In production: grid.Open(ctx, "redis://localhost:6379", grid.WithNamespace("shop"))
	g, err := embedded.Open(ctx, grid.WithNamespace("shop"))
	if err != nil {
		log.Fatal(err)
	}
	defer g.Close()

	if err := g.Ping(ctx); err != nil {
		log.Fatal(err)
	}
	fmt.Println(g.Namespace(), "has", g.Partitions(), "partitions")
	// Output: shop has 16 partitions
}
