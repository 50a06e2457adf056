// Package corpus holds no code. Its tests are the containment corpus: programs
// that push at each boundary in docs/threat-model.md, run through the public client.
//
// A verdict comes from what the caller and the operating system observed: the
// fault, the handlers that ran, the connections that arrived, and what /proc says
// of children, templates and helpers. The corpus therefore runs on Linux only.
//
//	go test ./loadtest/corpus
//	go test ./loadtest/corpus -tags v8fork
//	go test ./loadtest/corpus -run '^$' -bench . -benchtime 1x
package corpus
