package natsconn

import (
	"crypto/x509"
	"errors"
	"log/slog"
	"slices"
	"time"

	"github.com/nats-io/nats.go"
)

// leaveLameDuck moves a connection off a server that is about to stop, once another one accepts it.
// A lame duck takes no new connections, so leaving with nowhere to go would only start the outage early.
func leaveLameDuck(nc *nats.Conn, options []nats.Option, logger *slog.Logger) {
	lameDuck := nc.ConnectedServerId()
	stillThere := func() bool { return nc.IsConnected() && nc.ConnectedServerId() == lameDuck }
	for first := true; stillThere(); first = false {
		if anotherServerAccepts(nc, options) && stillThere() {
			logger.Info("the broker is in lame duck mode; moving to another")
			_ = nc.ForceReconnect() // It fails only if the connection has been closed.
			return
		}
		if first {
			logger.Warn("the broker is in lame duck mode, and no other answers; staying until one does")
		}
		time.Sleep(500 * time.Millisecond)
	}
}

// anotherServerAccepts tries a connection, because the list of servers does not tell: it may
// hold dead ones, or two names of one, and a single address may be a load balancer's.
func anotherServerAccepts(nc *nats.Conn, options []nats.Option) bool {
	options = append(slices.Clone(options), nats.Name(nc.Opts.Name), nats.NoReconnect())
	return slices.ContainsFunc(nc.ServerPool(), func(server nats.Server) bool {
		trial, err := nats.Connect(server.URL.String(), options...)
		if err != nil {
			// Members are advertised by IP address. nc checks their certificates against
			// the name that it first dialled, which the trial lacks.
			return errors.As(err, &x509.HostnameError{})
		}
		trial.Close()
		return true
	})
}
