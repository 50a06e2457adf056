package main

import (
	"bytes"
	"os"
	"testing"
)

func TestTheRulesAreThoseOfThisToolchain(t *testing.T) {
	if !bytes.Equal(must(os.ReadFile("../zoneinfo64.res")), compile(readZones())) {
		t.Error("zoneinfo64.res is stale; run go generate ./worker/internal/engine/zones")
	}
}
