package httpapi_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"

	"github.com/alicebob/miniredis/v2"

	"github.com/seqlease/seqlease/allocator"
	"github.com/seqlease/seqlease/allocator/config"
	"github.com/seqlease/seqlease/allocator/httpapi"
	"github.com/seqlease/seqlease/leaser"
	"github.com/seqlease/seqlease/rules"
)

func Example() {
	a, err := allocator.New(&leaser.Memory{}, map[string]rules.Spec{"order": {Pattern: "SO{serial:6}"}}, allocator.Options{})
	if err != nil {
		log.Fatal(err)
	}
	mux := http.NewServeMux()
	mux.Handle("/numbers/", http.StripPrefix("/numbers", httpapi.New(a, httpapi.Options{})))

	response := httptest.NewRecorder()
	mux.ServeHTTP(response, httptest.NewRequest(http.MethodPost, "/numbers/v1/rules/order/next", nil))
	fmt.Print(response.Body)
	fmt.Println(a.Close(context.Background()))
	// Output:
	// {"numbers":["SO000001"]}
	// <nil>
}

// With a whole system, the handler has the routes for operators too, and a retry can get the same number.
func Example_system() {
	redis, err := miniredis.Run() // stands in for your Redis
	if err != nil {
		log.Fatal(err)
	}
	defer redis.Close()
	ctx, mux, token := context.Background(), http.NewServeMux(), "s3cret"
	cfg := config.Config{Redis: config.Redis{URL: "redis://" + redis.Addr(), Durable: true}, Rules: map[string]rules.Spec{"order": {Pattern: "SO{serial:6}"}}}
	if err := cfg.Init(ctx, config.InitOptions{}); err != nil {
		log.Fatal(err)
	}

	events := &httpapi.Events{}
	cfg.OnEvent = events.Record
	system, err := cfg.Assemble(ctx)
	if err != nil {
		log.Fatal(err)
	}
	defer system.Close(ctx)
	api := httpapi.New(system.Allocator, httpapi.Options{System: system, Events: events, Token: token})
	mux.Handle("/numbers/", http.StripPrefix("/numbers", api))

	for range 2 {
		request, response := httptest.NewRequest(http.MethodPost, "/numbers/v1/rules/order/next", nil), httptest.NewRecorder()
		request.Header.Set("Authorization", "Bearer "+token)
		request.Header.Set("Idempotency-Key", "cart-8412")
		mux.ServeHTTP(response, request)
		fmt.Print(response.Body)
	}
	// Output:
	// {"numbers":["SO000001"]}
	// {"numbers":["SO000001"]}
}
