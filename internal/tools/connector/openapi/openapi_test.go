package openapi_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/belay-host/belay/internal/tools/connector"
	"github.com/belay-host/belay/internal/tools/connector/openapi"
	"github.com/belay-host/belay/tool"
)

const shop = `openapi: 3.1.0
info: {title: Pet Shop, version: 1.10}
servers: [{url: "https://{zone}.shop.example/v2", variables: {zone: {default: eu}}}]
components:
  securitySchemes: {key: {type: apiKey, in: header, name: X-Key}}
  schemas:
    Loop: {$ref: "#/components/schemas/Loop"}
    Named: {required: [name], properties: {name: {type: [string, "null"]}}}
    Pet: {allOf: [{$ref: "#/components/schemas/Named"}, {properties: {id: {type: integer, readOnly: true}, url: {$ref: "#/components/schemas/Loop"}}}]}
paths:
  /pets:
    get:
      operationId: listPets
      parameters: [{name: "filter[kind]", in: query, schema: {enum: [cat, dog]}}]
      responses: {200: {content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Pet"}}}}}}
    post:
      operationId: addPet
      parameters: [{name: Idempotency-Key, in: header}]
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/Pet"}}}}
  /pets/{petId}:
    parameters: [{name: petId, in: path, schema: {type: integer}}]
    delete: {}
  /pets/{petId}/photo:
    put: {requestBody: {content: {image/png: {}}}}
  /payments:
    post: {tags: [Till]}
`

func TestADraftIsAWholeConnector(t *testing.T) {
	text, leftOut, err := openapi.Draft("shop.yaml", []byte(shop), openapi.Options{Secret: "shop"})
	if err != nil || !openapi.Is([]byte(shop)) || openapi.Is([]byte(text)) {
		t.Fatal(err)
	}
	c, err := connector.Parse(connector.Source{Text: text}, nil)
	if err != nil {
		t.Fatalf("%v\n%s", err, text)
	}
	if c.Name != "pet-shop" || c.Version != "1.10" || c.URL.String() != "https://eu.shop.example/v2" || c.Auth != (connector.Auth{Secret: "shop", Header: "X-Key"}) {
		t.Errorf("connector %+v", c)
	}
	for name, risk := range map[string]tool.Risk{"pets.list_pets": tool.R0, "pets.add_pet": tool.R3, "till.post_payments": tool.R4, "pets.delete_pets_petid": tool.R5} {
		if found := c.Find(name); found == nil || found.Contract.Risk != risk {
			t.Fatalf("no %s %s in:\n%s", risk, name, text)
		}
	}
	add := c.Find("pets.add_pet")
	if add.Readback == nil || add.Readback.ID != "id" || add.Routes[0].HTTP.IdempotencyHeader == "" || !slices.Equal(add.Contract.Input.Required, []string{"name"}) {
		t.Errorf("add_pet in:\n%s", text)
	}
	if !slices.Equal(leftOut, []string{"PUT /pets/{petId}/photo: its body is neither JSON nor a form"}) {
		t.Errorf("left out: %q", leftOut)
	}
}

func TestWhatIsNoDocumentIsNamed(t *testing.T) {
	_, _, commented := openapi.Draft("f", []byte("// exported\n"+`{"openapi": "3.0.0"}`), openapi.Options{})
	_, empty := connector.Load("f", []byte("\n"))
	for cause, err := range map[string]error{"// comment": commented, "is empty": empty} {
		if err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("want %q, got %v", cause, err)
		}
	}
}

func FuzzDraft(f *testing.F) {
	f.Add(shop)
	f.Add(`{"swagger": "2.0", "basePath": "/v1", "paths": {"/a/{b}": {"post": {"parameters": [{"in": "formData", "name": "1"}]}}}}`)
	f.Fuzz(func(t *testing.T, document string) {
		text, _, err := openapi.Draft("f", []byte(document), openapi.Options{URL: "https://api.example"})
		if err == nil {
			_, err = connector.Parse(connector.Source{Text: text}, nil)
		}
		if err != nil && tool.Reason(err) == "" {
			t.Fatalf("not a refusal: %v", err)
		}
	})
}
