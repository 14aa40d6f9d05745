package store_test

import (
	"context"
	"errors"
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

	spec.Key = "orders" // the same text from another counter would repeat numbers
	_, err = s.Update(ctx, "order", spec, entry.Revision)
	fmt.Println(errors.Is(err, rules.ErrInvalidRule), s.Close())
	server.Close()
	// Output: true <nil>
}
