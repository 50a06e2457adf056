package protocol

import (
	"crypto/rand"
	"time"

	"github.com/paddock/paddock/internal/alarm"
	"github.com/paddock/paddock/internal/format"
)

// Alarm is a timer that may fire early.
//
// Deprecated: It is no part of the protocol. Use a [time.Timer].
type Alarm alarm.Alarm

// Set makes sure that C delivers no later than due.
func (a *Alarm) Set(due, now time.Time) { (*alarm.Alarm)(a).Set(due, now) }

// Clip cuts text to at most limit bytes, ending it with an ellipsis if anything was cut.
//
// Deprecated: It is no part of the protocol.
func Clip(text string, limit int) string { return format.Clip(text, limit) }

// FormatSize formats a byte count without rounding.
//
// Deprecated: It is no part of the protocol.
func FormatSize(bytes int64) string { return format.Size(bytes) }

// NewID returns a subject token that cannot be guessed.
//
// Deprecated: Use [rand.Text].
func NewID() string { return rand.Text() }

// Record returns the [KindRecord] for a call, a fetch or another record, with its texts clipped.
//
// Deprecated: A Message is only an envelope. Fill in the fields that [KindRecord] lists.
func (m *Message) Record(status CallStatus) Message {
	const maxInput = 1 << 10
	provider, tool, input := m.Provider, m.Tool, string(m.Value[:min(len(m.Value), maxInput+1)])
	if m.HTTP != nil {
		provider, tool, input = "fetch", m.HTTP.Method, m.HTTP.URL
	}
	return Message{Kind: KindRecord, Status: status, Provider: format.Clip(provider, maxName), Tool: format.Clip(tool, maxName), Value: []byte(format.Clip(input, maxInput))}
}
