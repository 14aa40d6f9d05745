package allocator_test

import (
	"context"
	"fmt"
	"log"

	"github.com/seqlease/seqlease/allocator"
	"github.com/seqlease/seqlease/leaser"
	"github.com/seqlease/seqlease/rules"
)

func Example() {
	ctx := context.Background()
	// In production, pass a leaser from leaser.NewRedis.
	a, err := allocator.New(&leaser.Memory{}, map[string]rules.Spec{
		"order": {Pattern: "SO{serial:6}"},
		"zone":  {Pattern: "Z-{var:site}-{serial:3}"},
	}, allocator.Options{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(a.Next(ctx, "order"))

	seq, err := a.Sequence(ctx, "zone", rules.Var{Name: "site", Value: "SH"})
	if err != nil {
		log.Fatal(err)
	}
	batch, err := seq.TakeN(ctx, 2)
	if err != nil {
		log.Fatal(err)
	}
	for n := range batch.All() {
		fmt.Println(n, n.Serial())
	}
	fmt.Println(a.Close(ctx))
	// Output:
	// SO000001 <nil>
	// Z-SH-001 1
	// Z-SH-002 2
	// <nil>
}
