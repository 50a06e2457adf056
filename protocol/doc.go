// Package protocol is what a caller and a node agree on: subjects, messages,
// faults, limits, and the numbered link that survives lost messages.
//
// Applications need only [Fault], [Code] and [Limits]; the rest serves packages
// client and worker. docs/protocol.md describes the wire for other languages.
//
// Within a version, messages only gain fields. The package does no I/O, so the
// confined child can import it without paying for a network stack.
package protocol
