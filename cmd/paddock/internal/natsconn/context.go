package natsconn

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"

	"github.com/nats-io/nats.go"
	"github.com/synadia-io/orbit.go/natscontext"
)

// loadContext returns the options of a NATS CLI context, or none if name is empty.
func loadContext(name string) (saved nats.Options, err error) {
	if name == "" {
		return saved, nil
	}
	// The library offers only Connect. It applies our option after the context's
	// own, so failing there yields them without connecting.
	loaded := errors.New("loaded")
	_, _, err = natscontext.Connect(name, func(o *nats.Options) error {
		saved = *o
		return loaded
	})
	var syntax *json.SyntaxError
	var file *fs.PathError
	switch {
	case errors.Is(err, loaded):
		return saved, nil
	case errors.As(err, &syntax):
		// The parser's text quotes a character, which may be part of a secret.
		err = fmt.Errorf("its file is not JSON at byte %d", syntax.Offset)
	case errors.As(err, &file):
		// The path stays out: people paste the secret where its file belongs.
		err = fmt.Errorf("its file, or its creds, nkey, cert, key or ca file, cannot be read: %w", file.Err)
	}
	return saved, fmt.Errorf("--context %q cannot be used: %w; see what there is with `nats context ls`, "+
		"and make or repair one with `nats context add` or `nats context edit`", name, err)
}

// contextLogin is apart from contextTransport so that a login in the flags replaces all of it.
func contextLogin(saved nats.Options) nats.Option {
	return func(o *nats.Options) error {
		o.User, o.Password, o.Token = saved.User, saved.Password, saved.Token
		o.Nkey, o.UserJWT, o.SignatureCB = saved.Nkey, saved.UserJWT, saved.SignatureCB
		return nil
	}
}

func contextTransport(saved nats.Options) nats.Option {
	return func(o *nats.Options) error {
		o.Secure, o.TLSHandshakeFirst = saved.Secure, saved.TLSHandshakeFirst
		o.TLSConfig, o.TLSCertCB, o.RootCAsCB = saved.TLSConfig.Clone(), saved.TLSCertCB, saved.RootCAsCB
		o.CustomDialer, o.InboxPrefix = saved.CustomDialer, saved.InboxPrefix
		return nil
	}
}
