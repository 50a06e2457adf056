package main

import (
	"maps"
	"testing"

	"github.com/paddock/paddock/internal/testkit"
)

func TestPackages(t *testing.T) {
	packages := "--packages=" + testkit.Folder(t, map[string]string{
		"package.json":                      `{"dependencies": {"@a/dice": "*", "absent": "*"}}`,
		"node_modules/@a/dice/package.json": `{"version": "1.2.3"}`,
		"node_modules/@a/dice/index.js":     `exports.sides = 6; exports.roll = Math.random()`,
	})
	const program = `import {sides} from "@a/dice"; sides * 7`
	start(t, "run", packages, "-e", program).exits(0, "42", "package=absent", "not installed")
	start(t, "run", "--packages", t.TempDir(), "-e", "1").exits(2, "--packages", "has no package.json")

	_, server := dev(t, packages)
	start(t, "run", server, "-e", program).exits(0, "42")
	start(t, "run", server, packages, "-e", program).exits(2, "--packages configures the embedded node")
	start(t, "status", server).exits(0, "has packages: @a/dice@1.2.3\n")
	var nodes []struct{ Packages map[string]string }
	if start(t, "status", server, "--json").exits(0).decode(&nodes); !maps.Equal(nodes[0].Packages, map[string]string{"@a/dice": "1.2.3"}) {
		t.Errorf("nodes = %+v", nodes)
	}
}
