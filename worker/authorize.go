package worker

import (
	"context"
	"time"

	"github.com/paddock/paddock/internal/format"
	"github.com/paddock/paddock/protocol"
)

const authorizeTimeout = 3 * time.Second

type actionKey struct{}

// ActionFromContext tells an [Authorizer] what the request asks for, so that it can
// keep [protocol.ActionJobs] and [protocol.ActionCancel] to operators.
func ActionFromContext(ctx context.Context) protocol.Action {
	action, _ := ctx.Value(actionKey{}).(protocol.Action)
	return action
}

// authorize sets the request's identity, or refuses it.
func (n *Node) authorize(ctx context.Context, r *request) (fault *protocol.Fault) {
	if n.cfg.Authorize == nil {
		return nil
	}
	defer func() {
		if recover() != nil {
			n.cfg.Logger.Error("the authorize hook panicked") // its value may hold the credential
			fault = protocol.Unauthorized.Faultf("the node could not check the credential").
				WithOperator("see the node's log")
		}
	}()
	// A shutdown must not pass for a refused credential.
	ctx, cancel := context.WithTimeout(context.WithValue(context.WithoutCancel(ctx), actionKey{}, r.Action), authorizeTimeout)
	defer cancel()
	identity, err := n.cfg.Authorize(ctx, r.Credential)
	if err != nil {
		return protocol.Unauthorized.Faultf("%s", format.Clip(err.Error(), 512)).
			WithOperator("give the caller a credential that the node accepts: set --credential or PADDOCK_CREDENTIAL")
	}
	r.identity = identity
	return nil
}
