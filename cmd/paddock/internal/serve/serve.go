// Package serve is the Go client behind a pipe, for the SDKs of other languages. docs/serve.md has its protocol.
package serve

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"sync/atomic"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/client/codetool"
	"github.com/paddock/paddock/client/durable"
	"github.com/paddock/paddock/client/openapi"
	"github.com/paddock/paddock/cmd/paddock/internal/report"
	"github.com/paddock/paddock/cmd/paddock/internal/rpc"
	"github.com/paddock/paddock/internal/format"
	"github.com/paddock/paddock/protocol"
)

// protocolVersion rises when an SDK could come to need something that an older paddock lacks.
const protocolVersion = 1

// Config configures [Serve]. Every field is required.
type Config struct {
	// Version is Paddock's, and MaxLine bounds a message.
	Version string
	MaxLine int
	// Open is called once, for initialize, with the REST APIs that it names.
	Open func(ctx context.Context, apis []openapi.Config) (*Backend, error)
}

// Backend is what requests are served with.
type Backend struct {
	Client *client.Client
	// Limits and Outbound are those of a request that sets none.
	Limits   protocol.Limits
	Outbound protocol.Outbound
	// Providers returns the MCP servers and the REST APIs, and TakesHeaders names those that are reached by HTTP.
	Providers    func() []client.Provider
	TakesHeaders []string
	// Runner opens the store when it is first needed.
	Runner func(context.Context) (*durable.Runner, error)
	// DescribeFleet fills in what a model is told of the nodes.
	DescribeFleet func(context.Context, *codetool.Config)
}

type server struct {
	config Config
	conn   *rpc.Conn
	// greeted is set by the first initialize, and backend once that has succeeded.
	greeted       atomic.Bool
	backend       atomic.Pointer[Backend]
	conversations conversations
}

// Serve answers requests until in or ctx ends.
func Serve(ctx context.Context, in io.Reader, out io.Writer, config Config) error {
	s := &server{config: config, conn: rpc.NewConn(out, config.MaxLine)}
	return s.conn.Serve(ctx, in, s.handle)
}

// origin is the request that a context belongs to. A durable write's own context outlasts the request's.
type origin struct {
	id  json.RawMessage
	ctx context.Context
}

type originKey struct{}

func originOf(ctx context.Context) origin { return ctx.Value(originKey{}).(origin) }

func (s *server) handle(ctx context.Context, request rpc.Request) {
	result, err := s.route(context.WithValue(ctx, originKey{}, origin{request.ID, ctx}), request)
	outcome, ran := result.(report.Outcome)
	if !ran {
		outcome = report.NewOutcome(nil, nil)
	}
	if err == nil {
		if err = s.conn.Reply(request.ID, result); err == nil {
			return
		}
		err = protocol.PayloadTooLarge.Faultf("the request was carried out, but its answer cannot be sent: %v", err)
	}
	code := rpc.Failed
	if malformed, ok := errors.AsType[*rpc.Error](err); ok {
		code = malformed.Code
	}
	// If the logs and the calls do not fit a line either, the fault goes alone.
	for _, failure := range []report.Outcome{outcome.Failed(err), report.NewOutcome(nil, err)} {
		data, _ := format.JSON(failure) // It holds no value.
		if s.conn.Fail(request.ID, &rpc.Error{Code: code, Message: failure.Error.Message, Data: data}) == nil {
			return
		}
	}
}

func (s *server) route(ctx context.Context, request rpc.Request) (any, error) {
	switch {
	case errors.Is(request.Refusal, rpc.ErrBusy):
		return nil, protocol.QueueOverflow.Faultf("%v", request.Refusal)
	case request.Refusal != nil:
		return nil, &rpc.Error{Code: rpc.InvalidParams, Message: "the request cannot be read: " + request.Refusal.Error()}
	case request.Method == "initialize":
		return s.initialize(ctx, request)
	case s.backend.Load() == nil:
		return nil, &rpc.Error{Code: rpc.InvalidRequest, Message: "send initialize first, and wait for its answer"}
	}
	switch request.Method {
	case "execute":
		return call(ctx, request, s.execute)
	case "invoke":
		return call(ctx, request, s.invoke)
	case "release":
		return call(ctx, request, s.release)
	case "runs.resume":
		return call(ctx, request, s.resume)
	case "runs.list":
		return call(ctx, request, onStore(s, listRuns))
	case "runs.show":
		return call(ctx, request, onStore(s, showRun))
	case "runs.decide":
		return call(ctx, request, onStore(s, decide))
	case "runs.delete":
		return call(ctx, request, onStore(s, deleteRun))
	case "codeTool.list":
		return call(ctx, request, s.listTools)
	case "codeTool.call":
		return call(ctx, request, s.callTool)
	}
	return nil, &rpc.Error{Code: rpc.UnknownMethod, Message: fmt.Sprintf("paddock %s has no method %q", s.config.Version, format.Clip(request.Method, 80))}
}

// call refuses parameters that it does not know, since ignoring one such as durable would change what a run means.
func call[P any](ctx context.Context, request rpc.Request, method func(context.Context, P) (any, error)) (any, error) {
	var params P
	decoder := json.NewDecoder(bytes.NewReader(request.Params))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(&params)
	if err == nil || request.Params == nil {
		return method(ctx, params)
	}
	problem := format.Clip(err.Error(), 200) + "; check its spelling, or upgrade paddock"
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		problem = describeWrongType(wrong)
	}
	return nil, &rpc.Error{Code: rpc.InvalidParams, Message: "wrong parameters for " + request.Method + ": " + problem}
}

type initializeParams struct {
	Protocol int
	OpenAPI  map[string]struct {
		Document, URL      string
		Variables, Headers map[string]string
		Include, Exclude   openapi.Filter
	}
}

func (s *server) initialize(ctx context.Context, request rpc.Request) (any, error) {
	// The version is read first, since a later one may have parameters that this one lacks.
	var wanted struct{ Protocol int }
	if _ = json.Unmarshal(request.Params, &wanted); wanted.Protocol < 1 || wanted.Protocol > protocolVersion {
		return nil, &rpc.Error{Code: rpc.InvalidRequest, Message: fmt.Sprintf(
			"paddock %s serves protocol %d, and was asked for protocol %d", s.config.Version, protocolVersion, wanted.Protocol)}
	}
	return call(ctx, request, func(ctx context.Context, params initializeParams) (any, error) {
		if s.greeted.Swap(true) {
			return nil, &rpc.Error{Code: rpc.InvalidRequest, Message: "initialize may be sent only once"}
		}
		var apis []openapi.Config
		for _, name := range slices.Sorted(maps.Keys(params.OpenAPI)) {
			api := params.OpenAPI[name]
			apis = append(apis, openapi.Config{
				Name: name, Document: api.Document, URL: api.URL, Variables: api.Variables, Headers: api.Headers, Include: api.Include, Exclude: api.Exclude,
			})
		}
		backend, err := s.config.Open(ctx, apis)
		if err != nil {
			return nil, err
		}
		s.backend.Store(backend)
		return map[string]any{"protocol": params.Protocol, "version": s.config.Version, "maxLine": s.config.MaxLine}, nil
	})
}
