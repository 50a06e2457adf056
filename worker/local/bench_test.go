package local_test

import (
	"fmt"
	"testing"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/protocol"
	"github.com/paddock/paddock/worker/local"
)

func start(b *testing.B) func(client.Request) {
	b.Helper()
	p, err := local.Start(local.Config{})
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(p.Close)
	return func(request client.Request) {
		if _, err := p.Execute(b.Context(), request); err != nil {
			b.Fatal(err)
		}
	}
}

// BenchmarkRequest times kinds of trivial request, back to back.
func BenchmarkRequest(b *testing.B) {
	for _, kind := range []struct {
		name    string
		request func(n int) client.Request
	}{
		{"plain", func(n int) client.Request { return client.Request{Code: fmt.Sprintf("const n = %d; n", n)} }},
		{"TypeScript", func(n int) client.Request { return client.Request{Code: fmt.Sprintf("const n: number = %d; n", n)} }},
		{"own memory limit", func(n int) client.Request {
			return client.Request{Code: fmt.Sprintf("const n = %d; n", n), Limits: protocol.Limits{Memory: int64(16+n%100) << 20}}
		}},
	} {
		b.Run(kind.name, func(b *testing.B) {
			run := start(b)
			for n := 0; b.Loop(); n++ {
				run(kind.request(n))
			}
		})
	}
}

// BenchmarkLoop times one pass of a program's loop over a global.
func BenchmarkLoop(b *testing.B) {
	for _, loop := range [][2]string{
		{"URL", `new URL("https://example.com/a/b?x=" + i)`},
		{"digest", `await crypto.subtle.digest("SHA-256", bytes)`},
		{"TextEncoder", `encoder.encode("héllo world " + i)`},
		{"TextDecoder", `decoder.decode(bytes)`},
		{"btoa", `btoa("hello" + i)`},
	} {
		b.Run(loop[0], func(b *testing.B) {
			run := start(b)
			b.ResetTimer()
			run(client.Request{Code: fmt.Sprintf(`const encoder = new TextEncoder(), decoder = new TextDecoder(), bytes = encoder.encode("hello world ".repeat(8));
				for (let i = 0; i < %d; i++) %s`, b.N, loop[1])})
		})
	}
}
