package openapi_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/client/openapi"
	"github.com/paddock/paddock/worker/local"
)

func Example() {
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"name": "Rex", "owner": %q}`, r.Header.Get("X-User"))
	}))
	defer api.Close()
	paddock, err := local.Start(local.Config{})
	if err != nil {
		log.Fatal(err)
	}
	defer paddock.Close()

	ctx := context.Background()
	pets, warnings, err := openapi.Load(ctx, openapi.Config{Name: "pets", Document: "testdata/pets.yaml", URL: api.URL})
	if err != nil {
		log.Fatal(err)
	}
	for _, warning := range warnings {
		log.Print(warning)
	}

	// This job's calls are made as its user.
	ctx = openapi.WithHeaders(ctx, "pets", http.Header{"X-User": {"ada"}})
	result, err := paddock.Execute(ctx, client.Request{Code: `return await pets.getPet({id: 7})`, Providers: []client.Provider{pets}})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(string(result.Value))
	// Output: {"name":"Rex","owner":"ada"}
}
