package admin_test

import (
	"context"
	"fmt"
	"log"

	"github.com/alicebob/miniredis/v2"

	"github.com/seqlease/seqlease/allocator/config"
	"github.com/seqlease/seqlease/internal/admin"
	"github.com/seqlease/seqlease/rules"
)

func ExampleAdmin_Advance() {
	server, err := miniredis.Run() // stands in for Redis
	if err != nil {
		log.Fatal(err)
	}
	cfg := &config.Config{
		Redis: config.Redis{URL: "redis://" + server.Addr()},
		Rules: map[string]rules.Spec{"ticket": {Pattern: "T{serial:4}"}},
	}
	ctx := context.Background()
	sys, err := cfg.Assemble(ctx)
	if err != nil {
		log.Fatal(err)
	}
	done, err := sys.Admin.Advance(ctx, "seqlease:n:T", 9000, admin.AdvanceOptions{DryRun: true})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(done.After.Rule, done.After.State, done.After.Detail)
	fmt.Println(sys.Close(ctx))
	server.Close()
	// Output:
	// ticket filling 999 of 9999 serials are left
	// <nil>
}
