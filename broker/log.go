package broker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
)

// serverLog carries the server's log to slog. It also keeps the first fatal
// entry, which is the server's only report of why it did not start.
type serverLog struct {
	logger *slog.Logger
	fatal  atomic.Pointer[error]
	// debug is whether the configuration asks for the server's debug lines.
	debug atomic.Bool
}

func newServerLog(logger *slog.Logger) *serverLog {
	return &serverLog{logger: cmp.Or(logger, slog.New(slog.DiscardHandler))}
}

func (l *serverLog) failure() error {
	if err := l.fatal.Load(); err != nil {
		return *err
	}
	return nil
}

func (l *serverLog) Fatalf(format string, args ...any) {
	err := fatalError(format, args)
	l.fatal.CompareAndSwap(nil, &err)
	l.Errorf(format, args...)
}

func fatalError(format string, args []any) error {
	for _, arg := range args {
		switch cause, ok := arg.(error); {
		case errors.Is(cause, syscall.EADDRINUSE):
			return fmt.Errorf("%w; stop what holds that port, or choose another", cause)
		case ok:
			return fmt.Errorf("the server did not start: %w", cause)
		}
	}
	return fmt.Errorf(format, args...)
}

func (l *serverLog) Errorf(format string, args ...any)  { l.log(slog.LevelError, format, args) }
func (l *serverLog) Warnf(format string, args ...any)   { l.log(slog.LevelWarn, format, args) }
func (l *serverLog) Noticef(format string, args ...any) { l.log(slog.LevelDebug, format, args) }

func (l *serverLog) Debugf(format string, args ...any) {
	if l.debug.Load() || isWarning(format, args) {
		l.log(slog.LevelDebug, format, args)
	}
}

// Tracef drops its entry: traces quote messages, which hold code, values and credentials.
func (l *serverLog) Tracef(string, ...any) {}

func (l *serverLog) log(level slog.Level, format string, args []any) {
	if isWarning(format, args) {
		level = slog.LevelWarn
	}
	if ctx := context.Background(); l.logger.Enabled(ctx, level) {
		l.logger.Log(ctx, level, withoutInput(fmt.Sprintf(format, args...)))
	}
}

// warnings are the phrases of events that cost a client its messages or its connection, and that
// the server logs at another level. Stalled producers arrive as warnings already. Refused logins,
// and breaches of max_payload, max_subscriptions and max_connections, arrive and stay as errors.
var warnings = []string{
	// These arrive as errors, though the broker is working as it should.
	"Publish Violation",
	"Subscription Violation",
	// These arrive as notices.
	"Slow Consumer Detected",
	"Slow Consumer %s: WriteDeadline",
	"- not authorized", // A reload has taken a subscription away.
	// These arrive as debug lines.
	"Stale Client Connection",
	"Authentication Timeout",
	"Authentication Expired",
	"Authentication Revoked",
}

// isWarning does not format the entry, since most debug lines are dropped. The server
// passes a line that it rate-limits as an argument.
func isWarning(format string, args []any) bool {
	matches := func(value any) bool {
		text, ok := value.(string)
		return ok && slices.ContainsFunc(warnings, func(phrase string) bool { return strings.Contains(text, phrase) })
	}
	return matches(format) || slices.ContainsFunc(args, matches)
}

// withoutInput cuts a protocol error where it starts to quote what the client sent,
// which may be part of a message or of a login.
func withoutInput(line string) string {
	line, _, _ = strings.Cut(line, ": proto='")
	line, _, _ = strings.Cut(line, " (snip: ")
	return line
}
