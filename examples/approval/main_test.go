package main

import (
	"strings"
	"testing"
)

func TestTheRunGoesOnWhereThePersonLeftIt(t *testing.T) {
	dir := t.TempDir()
	var transcript strings.Builder
	for _, visit := range []struct{ typed, want string }{
		{"y\n", "The run waits."},
		{"n\n", `{"refunded":[101],"denied":[103]}`},
		{"", `{"refunded":[101],"denied":[103]}`},
	} {
		before := transcript.Len()
		if err := run(t.Context(), dir, strings.NewReader(visit.typed), &transcript); err != nil || !strings.Contains(transcript.String()[before:], visit.want) {
			t.Fatalf("got %v:\n%s", err, &transcript)
		}
	}
	if strings.Count(transcript.String(), "Refunded order") != 1 {
		t.Errorf("want one refund:\n%s", &transcript)
	}
}
