package audit_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/alicebob/miniredis/v2"

	"github.com/seqlease/seqlease/allocator/audit"
	"github.com/seqlease/seqlease/allocator/config"
	"github.com/seqlease/seqlease/rules"
)

// With no ledger, an audit finds gaps and repeats, but not their causes.
func ExampleRun() {
	redis, err := miniredis.Run()
	if err != nil {
		log.Fatal(err)
	}
	defer redis.Close()
	ctx := context.Background()
	cfg := config.Config{Redis: config.Redis{URL: "redis://" + redis.Addr()}, Rules: map[string]rules.Spec{"order": {Pattern: "SO{serial:4}"}}}
	sys, err := cfg.NewSystem()
	if err != nil {
		log.Fatal(err)
	}
	defer sys.Close(ctx)

	report, err := audit.Run(ctx, sys, audit.Query{Rule: "order", Used: strings.NewReader("SO0001\nSO0005\nSO0002\nSO0005\n")})
	if err != nil {
		log.Fatal(err)
	}
	for _, series := range report.Series {
		fmt.Println(series.First.Text, series.Last.Text, series.Total)
		for _, finding := range append(series.Gaps, series.Strays...) {
			fmt.Println(finding.First.Text, finding.Last.Text, finding.Cause)
		}
	}
	// Output:
	// SO0001 SO0005 3
	// SO0003 SO0004 unknown
	// SO0005 SO0005 twice
}
