package explain_test

import (
	"context"
	"fmt"
	"log"

	"github.com/alicebob/miniredis/v2"

	"github.com/seqlease/seqlease/allocator/config"
	"github.com/seqlease/seqlease/allocator/explain"
	"github.com/seqlease/seqlease/rules"
)

func Example() {
	server, err := miniredis.Run() // stands in for Redis
	if err != nil {
		log.Fatal(err)
	}
	ctx := context.Background()
	cfg := config.Config{
		Redis: config.Redis{URL: "redis://" + server.Addr(), Durable: true},
		Rules: map[string]rules.Spec{"ticket": {Pattern: "TK-{serial:5}"}},
	}
	if err := cfg.Init(ctx, config.InitOptions{}); err != nil {
		log.Fatal(err)
	}
	sys, err := cfg.Assemble(ctx)
	if err != nil {
		log.Fatal(err)
	}
	if _, err := sys.Allocator.Next(ctx, "ticket"); err != nil {
		log.Fatal(err)
	}

	explainer := explain.Explainer{Store: sys.Store, Counters: sys.Redis, Ledger: sys.Ledger}
	x, err := explainer.Explain(ctx, "TK-00001", explain.Options{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(x.Rule, x.Parts.Serial, x.Status)

	_ = sys.Close(ctx)
	server.Close()
	// Output: ticket 1 passed
}
