package main

import (
	"bytes"
	"os"
	"testing"

	"github.com/paddock/paddock/internal/testkit"
	"github.com/paddock/paddock/worker/internal/engine/zones"
)

func TestTheRulesAreThoseOfThisToolchain(t *testing.T) {
	testkit.GoZones(t, zones.Version)
	if !bytes.Equal(must(os.ReadFile("../zoneinfo64.res")), compile(readZones())) {
		t.Error("zoneinfo64.res is stale; run go generate ./worker/internal/engine/zones")
	}
}
