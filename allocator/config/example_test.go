package config_test

import (
	"context"
	"fmt"
	"log"

	"github.com/alicebob/miniredis/v2"

	"github.com/seqlease/seqlease/allocator/config"
	"github.com/seqlease/seqlease/rules"
)

func Example() {
	cfg, err := config.Load("../../seqlease.example.yaml")
	if err != nil {
		log.Fatal(err)
	}
	server, err := miniredis.Run() // stands in for Redis
	if err != nil {
		log.Fatal(err)
	}
	cfg.Redis.URL = "redis://" + server.Addr()

	ctx := context.Background()
	a, err := cfg.Open(ctx)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(a.Next(ctx, "zone", rules.Var{Name: "site", Value: "SH"}))
	fmt.Println(a.Close(ctx))
	server.Close()
	// Output:
	// WZ-SH-0001 <nil>
	// <nil>
}
