package typescript_test

import (
	"context"
	"fmt"
	"log"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/client/typescript"
)

func ExampleDeclarations() {
	type query struct {
		City  string `json:"city" jsonschema:"Its name in English."`
		Limit int    `json:"limit,omitempty"`
	}
	type customer struct {
		Name string `json:"name"`
	}
	find := func(context.Context, query) ([]customer, error) { return []customer{{"Acme"}}, nil }

	text, err := typescript.Declarations(client.Provider{
		Name: "crm", Tools: []client.Tool{client.Func("customers", "Lists customers.", find)},
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Print(text)
	// Output:
	// declare const crm: {
	//   /** Lists customers. */
	//   customers(input: {
	//     /** Its name in English. */
	//     city: string;
	//     limit?: number | null;
	//   }): Promise<{ name: string }[]>;
	// };
}
