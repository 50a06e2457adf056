// Package natsconn opens NATS connections that outlive broker restarts. No
// error or log line from here holds a secret.
package natsconn

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nkeys"

	"github.com/paddock/paddock/protocol"
)

// Flags say how to reach and log in to a broker.
type Flags struct {
	Server   string `short:"s" placeholder:"URL" help:"The broker, or several separated by commas. Default: $NATS_URL, or nats://127.0.0.1:4222; for run and mcp, an embedded one."`
	Context  string `placeholder:"NAME" help:"A context of the NATS CLI, for the broker, the login and TLS. Other flags override it."`
	Creds    string `placeholder:"FILE" help:"NATS credentials file, holding a user JWT and its seed."`
	Nkey     string `placeholder:"FILE" help:"File holding an nkey seed."`
	User     string `placeholder:"NAME" help:"NATS user."`
	Password string `placeholder:"SECRET" help:"That user's password. Prefer the variable: other users can see flags."`
	Token    string `placeholder:"SECRET" help:"NATS token."`
	TLSCA    string `name:"tls-ca" placeholder:"FILE" help:"Certificate authority that signed the broker's certificate."`
	TLSCert  string `name:"tls-cert" placeholder:"FILE" help:"Client certificate."`
	TLSKey   string `name:"tls-key" placeholder:"FILE" help:"That certificate's key."`
	TLSFirst bool   `name:"tls-first" help:"Start TLS before the broker's greeting."`
}

// Remote reports whether the flags name a broker. NATS_URL does not count: it is often set for other programs.
func (f Flags) Remote() bool { return f.Server != "" || f.Context != "" }

// EnvironmentURL is the broker that NATS_URL names, if any. It may hold credentials.
func EnvironmentURL() string { return strings.TrimSpace(os.Getenv("NATS_URL")) }

// Dialer is [Flags] that have been checked.
type Dialer struct {
	servers string
	// hosts is servers without credentials.
	hosts   string
	options []nats.Option
}

// Dialer checks the flags and the files that they name, without connecting. The broker
// is the first of Server, the context's, NATS_URL, and NATS's usual port on loopback.
func (f Flags) Dialer() (*Dialer, error) {
	saved, err := loadContext(f.Context)
	if err != nil {
		return nil, err
	}
	if f.Password != "" {
		f.User = cmp.Or(f.User, saved.User)
	}
	login, err := f.login()
	if err != nil {
		return nil, err
	}
	secure, err := f.tls()
	if err != nil {
		return nil, err
	}
	d := &Dialer{servers: strings.TrimSpace(f.Server), options: []nats.Option{contextTransport(saved)}}
	source := "--server"
	switch {
	case d.servers != "":
	case len(saved.Servers) > 0:
		d.servers, source = strings.Join(saved.Servers, ","), "the context's url"
	default:
		d.servers, source = cmp.Or(EnvironmentURL(), nats.DefaultURL), "NATS_URL"
	}
	if d.hosts, err = withoutCredentials(d.servers); err != nil {
		return nil, fmt.Errorf("%s is %w", source, err)
	}
	if len(login) == 0 {
		login = []nats.Option{contextLogin(saved)}
	} else if source != "--server" {
		d.servers = d.hosts // A login in the URL would win over the flags.
	}
	d.options = slices.Concat(d.options, login, secure)
	return d, nil
}

// withoutCredentials checks a list of servers, and returns only their schemes and hosts.
func withoutCredentials(servers string) (string, error) {
	var hosts []string
	for server := range strings.SplitSeq(strings.TrimRight(servers, ", "), ",") {
		if server = strings.TrimSpace(server); !strings.Contains(server, "://") {
			server = "nats://" + server
		}
		u, err := url.Parse(server)
		if err != nil || u.Hostname() == "" || !slices.Contains([]string{"nats", "tls", "ws", "wss"}, u.Scheme) ||
			strings.Contains(u.Path+u.RawQuery+u.Fragment, "@") {
			return "", errors.New("not a URL such as nats://HOST:4222 or tls://HOST:4222; " +
				"give a password that holds punctuation with --password")
		}
		hosts = append(hosts, u.Scheme+"://"+u.Host)
	}
	return strings.Join(hosts, ","), nil
}

func (f Flags) login() ([]nats.Option, error) {
	var options []nats.Option
	switch {
	case f.Creds != "" && f.Nkey != "":
		return nil, errors.New("--creds and --nkey cannot be combined; give one")
	case f.Token != "" && f.User != "":
		return nil, errors.New("--token and --user cannot be combined; give one")
	case f.Password != "" && f.User == "":
		return nil, errors.New("--password needs --user")
	case f.Token != "":
		options = append(options, nats.Token(f.Token))
	case f.User != "":
		options = append(options, nats.UserInfo(f.User, f.Password))
	}
	// The paths stay out of these errors: people paste the secret where its file belongs.
	if f.Creds != "" {
		data, err := os.ReadFile(f.Creds)
		if err != nil {
			return nil, fmt.Errorf("the --creds file cannot be read: %w", errors.Unwrap(err))
		}
		if _, err := nkeys.ParseDecoratedUserNKey(data); err != nil {
			return nil, fmt.Errorf("the --creds file holds no NATS user: %w", err)
		}
		options = append(options, nats.UserCredentials(f.Creds))
	}
	if f.Nkey != "" {
		option, err := nats.NkeyOptionFromSeed(f.Nkey)
		if err != nil {
			return nil, fmt.Errorf("--nkey must name a file that holds a user's seed: %s", strings.ReplaceAll(err.Error(), f.Nkey, "the file"))
		}
		options = append(options, option)
	}
	return options, nil
}

func (f Flags) tls() ([]nats.Option, error) {
	if (f.TLSCert == "") != (f.TLSKey == "") {
		return nil, errors.New("--tls-cert and --tls-key go together; give both")
	}
	var options []nats.Option
	if f.TLSCA != "" {
		options = append(options, nats.RootCAs(f.TLSCA))
		if err := nats.RootCAs(f.TLSCA)(&nats.Options{}); err != nil {
			return nil, fmt.Errorf("--tls-ca: %w", err)
		}
	}
	if f.TLSCert != "" {
		options = append(options, nats.ClientCert(f.TLSCert, f.TLSKey))
		if err := nats.ClientCert(f.TLSCert, f.TLSKey)(&nats.Options{}); err != nil {
			return nil, fmt.Errorf("--tls-cert and --tls-key: %w", err)
		}
	}
	if f.TLSFirst {
		options = append(options, nats.TLSHandshakeFirst())
	}
	return options, nil
}

// Dial tries each server once, and fails with a *protocol.Fault that is
// retryable unless the settings are at fault. Once up, the connection
// reconnects for ever.
func (d *Dialer) Dial(ctx context.Context, name string, logger *slog.Logger) (*nats.Conn, error) {
	options := append(slices.Clone(d.options),
		nats.Name(name),
		nats.Timeout(2*time.Second),
		nats.MaxReconnects(-1),
		nats.ReconnectWait(100*time.Millisecond),
		nats.ReconnectJitter(50*time.Millisecond, 100*time.Millisecond),
		nats.IgnoreAuthErrorAbort(),
		// A dead link must be noticed well within the 10 s after which peers give up.
		nats.PingInterval(time.Second),
		nats.MaxPingsOutstanding(3),
		nats.LameDuckModeHandler(func(nc *nats.Conn) { go leaveLameDuck(nc, d.options, logger) }),
	)
	options = append(options, LogEvents(logger)...)
	type outcome struct {
		nc  *nats.Conn
		err error
	}
	done := make(chan outcome)
	go func() {
		nc, err := nats.Connect(d.servers, options...)
		select {
		case done <- outcome{nc, err}:
		case <-ctx.Done():
			if err == nil {
				nc.Close()
			}
		}
	}()
	select {
	case <-ctx.Done():
		return nil, protocol.Cancelled.Faultf("interrupted while connecting to %s", d.hosts)
	case result := <-done:
		if result.err != nil {
			return nil, d.fault(result.err)
		}
		logger.Info("connected to the broker", "addr", result.nc.ConnectedAddr())
		return result.nc, nil
	}
}

func (d *Dialer) fault(err error) *protocol.Fault {
	var untrusted *tls.CertificateVerificationError
	text := strings.ToLower(err.Error())
	switch {
	case errors.Is(err, nats.ErrNkeysNotSupported), strings.Contains(text, "authorization violation"),
		strings.Contains(text, "authentication expired"), strings.Contains(text, "authentication revoked"):
		return protocol.Unauthorized.Faultf("the broker at %s refused the login (%v); check --user and --password, --token, --nkey or --creds", d.hosts, err)
	case errors.As(err, &untrusted), errors.Is(err, nats.ErrSecureConnWanted), strings.Contains(text, "remote error: tls"):
		return protocol.Unauthorized.Faultf("TLS with the broker at %s failed (%v); check --tls-ca, --tls-cert and --tls-key", d.hosts, err)
	}
	return protocol.NoWorkers.Faultf("no broker answers at %s (%v); start one with `paddock dev`, or check --server", d.hosts, err)
}

// Await is [Dialer.Dial] for a process that may start before its broker. It
// tries until ctx ends, unless the broker turns it down.
func (d *Dialer) Await(ctx context.Context, name string, logger *slog.Logger) (*nats.Conn, error) {
	var said time.Time
	for {
		nc, err := d.Dial(ctx, name, logger)
		if !errors.Is(err, protocol.NoWorkers) {
			return nc, err
		}
		if time.Since(said) > 30*time.Second {
			said = time.Now()
			logger.Warn("waiting for the broker", "server", d.hosts, "error", err)
		}
		select {
		case <-ctx.Done():
		case <-time.After(100 * time.Millisecond):
		}
	}
}
