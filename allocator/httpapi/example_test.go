package httpapi_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"

	"github.com/seqlease/seqlease/allocator"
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
