package console_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"os"

	"github.com/alicebob/miniredis/v2"

	"github.com/seqlease/seqlease/allocator/config"
	"github.com/seqlease/seqlease/allocator/console"
	"github.com/seqlease/seqlease/allocator/httpapi"
)

// This serves the console and its routes at /ops/numbers/ of your own server.
func Example() {
	redis, err := miniredis.Run() // stands in for your Redis
	if err != nil {
		log.Fatal(err)
	}
	defer redis.Close()
	ctx, mux := context.Background(), http.NewServeMux()
	cfg := config.Config{Redis: config.Redis{URL: "redis://" + redis.Addr(), Durable: true}} // only miniredis needs Durable
	// This is "seqlease init", which you run once, by hand.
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

	api := httpapi.New(system.Allocator, httpapi.Options{
		System:     system,
		Events:     events,
		Token:      os.Getenv("SEQLEASE_TOKEN"),
		AdminToken: os.Getenv("SEQLEASE_ADMIN_TOKEN"),
	})
	mux.Handle("/ops/numbers/", http.StripPrefix("/ops/numbers", console.New(api)))

	for _, path := range []string{"/ops/numbers/", "/ops/numbers/v1/access"} {
		response := httptest.NewRecorder()
		mux.ServeHTTP(response, httptest.NewRequest(http.MethodGet, path, nil))
		fmt.Println(path, response.Code, response.Header().Get("Content-Type"))
	}
	// Output:
	// /ops/numbers/ 200 text/html; charset=utf-8
	// /ops/numbers/v1/access 200 application/json
}
