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
	cfg.Redis.URL, cfg.Redis.Durable = "redis://"+server.Addr(), true

	ctx := context.Background()
	if err := cfg.Init(ctx, config.InitOptions{}); err != nil { // once, as seqlease init does
		log.Fatal(err)
	}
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
