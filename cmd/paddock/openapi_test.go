package main

import (
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

const petsDocument = "--openapi=pets=../../client/openapi/testdata/pets.yaml"

func TestOfficialClientUsesARESTAPI(t *testing.T) {
	t.Parallel()
	node, err := exec.LookPath("node")
	if _, absent := os.Stat("../../node_modules/@modelcontextprotocol/sdk"); err != nil || absent != nil {
		t.Skip("the official MCP client needs node, and `npm ci` in the repository's root")
	}
	writes := make(chan string, 10)
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		switch token, page := r.Header.Get("Authorization"), r.URL.Query().Get("page"); {
		case token != "Bearer hunter2" || r.URL.Path != "/pets":
			http.Error(w, "nothing for "+token, http.StatusForbidden)
		case r.Method == http.MethodPost:
			writes <- string(must(io.ReadAll(r.Body)))
			fmt.Fprintf(w, `{"name": "Rex", "owner": %q}`, token)
		default:
			if page != "3" {
				w.Header().Set("Link", `</pets?page=more>; rel="next"`)
			}
			fmt.Fprintf(w, `[{"name": "pet %s"}]`, page)
		}
	}))
	defer api.Close()

	type object = map[string]any
	var steps []object
	wanted := map[string][]string{}
	step := func(name, tool string, input object, wants ...string) {
		steps, wanted[name] = append(steps, object{"name": name, "tool": tool, "input": input}), wants
	}
	step("search", "search", object{"query": "list pets"}, "pets.listPets: Lists the pets")
	step("describe", "describe", object{"names": []string{"pets.listPets"}}, "page?: number", "Promise<pets_Pet[]>", "Headers in .raw(): link")
	step("pages", "execute", object{"code": `
		const all = [];
		for (let page = 1, more = true; more; page++) {
			const { headers, body } = await pets.listPets.raw({ page });
			all.push(...body);
			more = /rel="next"/.test(headers.link ?? "");
		}
		return all.map(pet => pet.name)`}, `["pet 1","pet 2","pet 3"]`)
	step("writes", "execute", object{"code": `Promise.all(["Rex", "forbidden"].map(name => pets.addPet({body: {name}}).then(pet => pet.owner, e => e.code)))`},
		`["[credential]","DENIED"]`, "asked: Allow the program to call pets.addPet?")
	step("error", "execute", object{"code": "await pets.getPet({id: 1})"}, "failed: ", "403 Forbidden: nothing for [credential]")

	// The client passes on only a few variables, so env sets the token's.
	store := t.TempDir()
	host := command(t, "mcp", petsDocument, "--openapi-url", "pets="+api.URL, "--openapi-header", "pets=Authorization: Bearer ${TOKEN}", "--ask", "writes", "--store", store, oneSpare)
	host.cmd.Path, host.cmd.Args = node, append([]string{"node", "testdata/host.mjs", string(must(json.Marshal(steps))), "env", "TOKEN=hunter2"}, host.cmd.Args...)
	var told map[string]string
	host.start().exits(0).decode(&told)
	for name, wants := range wanted {
		for _, want := range wants {
			if !strings.Contains(told[name], want) {
				t.Errorf("%s lacks %q:\n%s", name, want, told[name])
			}
		}
	}
	if len(writes) != 1 || <-writes != `{"name":"Rex"}` {
		t.Error("the approved write was not the only one")
	}
	var stored string
	err = filepath.WalkDir(store, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			stored += readFile(t, path)
		}
		return err
	})
	if err != nil || !strings.Contains(stored, "[credential]") || strings.Contains(stored, "hunter2") {
		t.Errorf("got %v, and the store holds:\n%s", err, stored)
	}
}

func TestOpenAPIFlags(t *testing.T) {
	t.Parallel()
	types := start(t, "types", petsDocument, "--openapi-include", "pets=tag:pets", "--openapi-include", "pets=method:get", "--openapi-exclude", "pets=list*").exits(0, "getPet(", "--openapi-url")
	if text := types.stdout.String(); strings.Contains(text, "listPets") || strings.Contains(text, "addPet") {
		t.Errorf("the filters let through:\n%s", text)
	}
	for want, flags := range map[string][]string{
		"NAME=FILE_OR_URL":         {"--openapi", "https://api.test/a?key=hunter2"},
		"twice":                    {petsDocument, petsDocument},
		"the NAME of an --openapi": {petsDocument, "--openapi-header", "Authorization: Bearer hunter2"},
		"${PADDOCK_UNSET}":         {petsDocument, "--openapi-header", "pets=Key: hunter2${PADDOCK_UNSET}"},
		"no OpenAPI document":      {"--openapi", "pets=../../package.json"},
	} {
		start(t, append([]string{"types"}, flags...)...).exits(2, want)
	}
}

func TestVariablesInAURLStayValues(t *testing.T) {
	t.Setenv("SECRET", "1/+&@\n")
	t.Setenv("BASE", "https://api.test/v1")
	for text, want := range map[string]string{
		"https://ada:${SECRET}@api.test/$a": "https://ada:1%2F%2B%26%40@api.test/$a",
		"${BASE}?key=${SECRET}":             "https://api.test/v1?key=1%2F%2B%26%40",
	} {
		var err error
		if got := expandURL(text, &err); got != want || err != nil {
			t.Errorf("%s gave %s and %v, want %s", text, got, err, want)
		}
	}
}
