package protocol

import (
	"crypto/rand"

	"github.com/paddock/paddock/internal/alarm"
	"github.com/paddock/paddock/internal/format"
)

// Alarm is a timer that may fire early.
//
// Deprecated: It is no part of the protocol. Use a [time.Timer].
type Alarm = alarm.Alarm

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
