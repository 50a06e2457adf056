package helper

import (
	"strconv"

	"github.com/paddock/paddock/internal/format"
	"github.com/paddock/paddock/protocol"
	"github.com/paddock/paddock/worker/internal/guest/native"
)

// textNatives format the runtime's messages as the node and the client format theirs.
func textNatives() map[string]native.Func {
	return map[string]native.Func{
		"clip": func(args native.Args) (any, error) { return format.Clip(args.String(0), args.Int(1)), nil },
		"size": func(args native.Args) (any, error) { return format.Size(int64(args.Int(0))), nil },
		"tooLarge": func(args native.Args) (any, error) {
			return protocol.TooLarge(args.String(0), args.Int(1), args.Int(2)).Message, nil
		},
		"faultTexts": func(args native.Args) (any, error) {
			return faultTexts(args.Int(0), args.String(1), args.String(2), args.String(3)), nil
		},
		"path": func(args native.Args) (any, error) { return pathStep(args.String(0), args.Bool(1)), nil },
	}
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
