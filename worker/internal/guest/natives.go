package guest

import (
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"strconv"
	"strings"

	"github.com/paddock/paddock/internal/format"
	"github.com/paddock/paddock/protocol"
	"github.com/paddock/paddock/worker/internal/guest/native"
	"github.com/paddock/paddock/worker/internal/guest/webapi"
	"github.com/paddock/paddock/worker/internal/guest/webcrypto"
)

// dispatch is behind js/host.js: the first argument names the function.
func (r *Runtime) dispatch(all []any) (any, error) {
	result, err := r.callNative(native.Args(all).String(0), all[min(1, len(all)):])
	if err != nil {
		if named := (*native.Error)(nil); errors.As(err, &named) {
			return nil, named
		}
		return nil, &native.Error{Name: "Error", Message: err.Error()}
	}
	if bytes, ok := result.([]byte); ok {
		r.bytes = bytes
		return r.callback, nil
	}
	return result, nil
}

func (r *Runtime) callNative(name string, args native.Args) (any, error) {
	j := r.job
	switch name {
	case "load":
		return r.load(args.String(0))
	case "bytes":
		if len(args) == 0 {
			return len(r.bytes), nil
		}
		copy(args.Bytes(0), r.bytes)
		r.bytes = nil
		return nil, nil
	case "detacher":
		return r.isolate.Detacher(), nil
	case "promiseState":
		return r.isolate.PromiseState(), nil
	case "promiseResult":
		return r.isolate.PromiseResult(), nil
	case "mark":
		return r.mark, nil
	case "base64":
		return base64.StdEncoding.EncodeToString(args.Bytes(0)), nil
	case "path":
		return pathStep(args.String(0), args.Bool(1)), nil
	case "pointer":
		return "/" + strings.ReplaceAll(strings.ReplaceAll(args.String(0), "~", "~0"), "/", "~1"), nil
	case "frame":
		return r.frame(args.Int(0), args.Int(1), args.String(2)), nil
	case "outbound":
		return string(r.outbound), nil
	case "tools":
		return r.providers.tools(args.Int(0)), nil
	case "tool":
		return r.providers.tool(args.Int(0), args.String(1)), nil
	case "now":
		return r.sinceStartMS(), nil

	case "alarm":
		j.setAlarm(args.Bool(0), args.Number(1))
		return nil, nil
	case "log":
		return j.log(args.String(0), args.String(1)), nil
	case "call":
		return j.callTool(args.String(0), args.String(1), args.String(2))
	case "fetch":
		return j.fetch(args.String(0), args.Bytes(1))
	case "abort":
		j.abort(args.Int(0))
		return nil, nil
	case "body":
		return j.body, nil
	case "handle":
		return nil, j.keepHandle(args.String(0), args.Int(1))
	case "result":
		j.succeed(args.String(0))
		return nil, nil
	case "fail":
		j.failAfter(args.Int(6), r.thrown(args))
		return nil, nil
	case "position":
		j.reportPosition(args.Int(0), args.Int(1), args.String(2))
		return nil, nil
	}

	if r.library == nil {
		r.library = webapi.Natives()
		maps.Copy(r.library, webcrypto.Natives())
	}
	if fn, ok := r.library[name]; ok {
		return fn(args)
	}
	return nil, fmt.Errorf("the runtime has no native %q", name)
}

// pathStep writes one property access as JavaScript would.
func pathStep(key string, index bool) string {
	switch key = format.Clip(key, 80); {
	case index:
		return "[" + key + "]"
	case protocol.Alias(key) == key:
		return "." + key
	}
	return "[" + strconv.Quote(key) + "]"
}
