package doctor_test

import (
	"context"
	"fmt"
	"log"

	"github.com/alicebob/miniredis/v2"

	"github.com/seqlease/seqlease/allocator/config"
	"github.com/seqlease/seqlease/internal/doctor"
)

func ExampleExamine() {
	server, err := miniredis.Run() // stands in for a Redis that denies INFO
	if err != nil {
		log.Fatal(err)
	}
	cfg := &config.Config{Redis: config.Redis{URL: "redis://" + server.Addr()}}
	findings, err := doctor.Examine(context.Background(), cfg, doctor.Options{})
	if err != nil {
		log.Fatal(err)
	}
	for _, f := range findings {
		if f.Verdict == doctor.Risk {
			fmt.Printf("%s: %s\n", f.Check, f.Fix)
		}
	}
	server.Close()
	// Output: stale counter: grant +info to this user
}
