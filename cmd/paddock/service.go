package main

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net"
	"os"
	"regexp"
	"runtime"
	"strconv"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/paddock/paddock/cmd/paddock/internal/admin"
	"github.com/paddock/paddock/cmd/paddock/internal/telemetry"
)

// address is HOST:PORT. With no host, or as a bare port, it is on loopback.
type address string

func (a *address) UnmarshalText(text []byte) error {
	given := strings.TrimSpace(string(text))
	if _, rest, isURL := strings.Cut(given, "://"); isURL {
		given = strings.TrimSuffix(rest, "/")
	}
	if !strings.Contains(given, ":") {
		given = ":" + given
	}
	host, port, err := net.SplitHostPort(given)
	if _, portErr := strconv.ParseUint(port, 10, 16); err != nil || portErr != nil || strings.ContainsAny(host, "@/ ") {
		return fmt.Errorf("%q is not HOST:PORT, such as 127.0.0.1:8080", text)
	}
	*a = address(net.JoinHostPort(cmp.Or(host, "127.0.0.1"), port))
	return nil
}

// adminAddress is an address, or "off".
type adminAddress address

const adminOff = "off"

func (a *adminAddress) UnmarshalText(text []byte) error {
	if string(text) == adminOff {
		*a = adminOff
		return nil
	}
	return (*address)(a).UnmarshalText(text)
}

// serviceFlags are shared by the commands that run until they are stopped.
type serviceFlags struct {
	Admin adminAddress `placeholder:"HOST:PORT" help:"Where /healthz, /readyz and /metrics are served, or off. Default: 127.0.0.1:9464 for a node, off for a broker."`
	Log   logFlags     `embed:""`
	Check bool         `help:"Check the flags, the variables and the files that they name, and exit."`
}

// leaveACoreFree keeps a broker, a node or both on one core of two. They relay a
// message at a time, for which Go would wake a second thread only to put it back to sleep.
func leaveACoreFree() {
	if os.Getenv("GOMAXPROCS") == "" && runtime.GOMAXPROCS(0) == 2 {
		runtime.GOMAXPROCS(1)
	}
}

// prepare answers --check, once a command has checked its own flags. done means that it asked for no more.
func (f serviceFlags) prepare() (done bool, err error) {
	if f.Check {
		telemetry.Check(context.Background(), f.Log.logger())
		_, err = fmt.Println("the configuration is valid")
	}
	return f.Check, err
}

// warnOfUnknownVariables catches a misspelt setting.
func warnOfUnknownVariables(parsed *kong.Context, logger *slog.Logger) {
	known := map[string]bool{}
	for _, command := range parsed.Model.Leaves(false) {
		for _, flag := range command.Flags {
			for _, name := range flag.Envs {
				known[name] = true
			}
		}
	}
	// Kubernetes sets some for every Service whose name starts with "paddock", and deploy/nats.conf reads passwords.
	others := regexp.MustCompile(`_(SERVICE_HOST|PORT|PASSWORD)(_|$)`)
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "PADDOCK_") && !known[name] && !others.MatchString(name) {
			logger.Warn("this variable matches no flag, and is ignored", "name", name)
		}
	}
}

// observe starts telemetry and the admin listener.
func (f serviceFlags) observe(ctx context.Context, undo *cleanup, service string, ready func() error, logger *slog.Logger) error {
	t, err := startTelemetry(ctx, undo, telemetry.Config{Service: service, Scraped: f.Admin != adminOff, Logger: logger})
	if err != nil || f.Admin == adminOff {
		return err
	}
	listener, err := admin.Start(admin.Config{Address: string(f.Admin), Ready: ready, Metrics: t.Metrics, Logger: logger})
	if err != nil {
		return err
	}
	undo.add(func() { listener.Close() })
	return nil
}

// logFailure puts a running service's last error in its log, in the log's format.
func logFailure(logger *slog.Logger, err error) error {
	if err == nil {
		return nil
	}
	logger.Error("cannot go on", "error", err)
	return reportedError{err}
}
