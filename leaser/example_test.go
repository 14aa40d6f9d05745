package leaser_test

import (
	"context"
	"fmt"
	"log"

	"github.com/seqlease/seqlease/leaser"
)

func Example() {
	ctx := context.Background()
	var l leaser.Leaser = &leaser.Memory{} // or leaser.NewRedis(leaser.RedisOptions{})
	for range 2 {
		grant, err := l.Lease(ctx, leaser.Request{Key: "orders", Count: 100, Limit: 150})
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(grant.First, grant.Last)
	}
	// Output:
	// 1 100
	// 101 150
}
