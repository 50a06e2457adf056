package natsconn

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"syscall"

	"github.com/nats-io/nats.go"

	"github.com/paddock/paddock/internal/format"
)

// LogEvents returns the options that put a connection's troubles in the log.
func LogEvents(logger *slog.Logger) []nats.Option {
	return []nats.Option{
		nats.DisconnectErrHandler(func(nc *nats.Conn, err error) {
			switch last := nc.LastError(); {
			case nc.IsClosed() && isDropped(last): // A connection in process does not reconnect.
				logger.Warn("lost the broker", "error", explain(last))
			case !nc.IsClosed() && err != nil: // There is no error when we leave of our own accord.
				logger.Warn("lost the broker; reconnecting", "error", explain(err))
			}
		}),
		nats.ReconnectHandler(func(nc *nats.Conn) { logger.Info("reconnected to the broker", "addr", nc.ConnectedAddr()) }),
		nats.ErrorHandler(func(_ *nats.Conn, sub *nats.Subscription, err error) {
			details := []any{"error", format.Clip(explain(err).Error(), 400)}
			if sub != nil {
				details = append(details, "subject", sub.Subject)
			}
			logger.Warn("the broker connection reports an error", details...)
		}),
	}
}

// isDropped reports whether the other end closed the connection without saying why.
func isDropped(err error) bool {
	signs := []error{io.EOF, io.ErrUnexpectedEOF, io.ErrClosedPipe, syscall.ECONNRESET, syscall.EPIPE}
	return slices.ContainsFunc(signs, func(sign error) bool { return errors.Is(err, sign) })
}

// explain adds the usual causes to an error that names none.
func explain(err error) error {
	switch {
	case isDropped(err):
		return fmt.Errorf("the broker closed the connection and gave no reason (%w); usually it has stopped, it has dropped this process "+
			"as a slow consumer, or a proxy has cut the link; see the broker's log, or /connz?state=closed on its monitoring port", err)
	case errors.Is(err, nats.ErrSlowConsumer):
		return fmt.Errorf("%w; messages arrive faster than this process reads them, so check its load and CPU limit", err)
	case errors.Is(err, nats.ErrPermissionViolation):
		return fmt.Errorf("%w; check --prefix, --inbox and this user's permissions in the broker's configuration", err)
	}
	return err
}
