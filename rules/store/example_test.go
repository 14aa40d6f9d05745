package store_test

import (
	"context"
	"fmt"
	"log"

	"github.com/alicebob/miniredis/v2"

	"github.com/seqlease/seqlease/leaser"
	"github.com/seqlease/seqlease/rules"
	"github.com/seqlease/seqlease/rules/store"
)

func Example() {
	server, err := miniredis.Run() // stands in for Redis
	if err != nil {
		log.Fatal(err)
	}
	s, err := store.New(store.Options{Connection: leaser.Connection{URL: "redis://" + server.Addr()}})
	if err != nil {
		log.Fatal(err)
	}
	ctx, spec := context.Background(), rules.Spec{Pattern: "SO{date:yyyyMMdd}{serial:6}"}
	entry, err := s.Create(ctx, "order", spec)
	if err != nil {
		log.Fatal(err)
	}

	spec.Name = "Sales orders"
	_, err = s.Update(ctx, "order", spec, entry.Revision) // ErrConflict if another edit came first
	fmt.Println(err, s.Close())
	server.Close()
	// Output: <nil> <nil>
}
