package helper

import (
	"strconv"
	"strings"

	"github.com/paddock/paddock/internal/format"
	"github.com/paddock/paddock/protocol"
	"github.com/paddock/paddock/worker/internal/guest/native"
	"github.com/paddock/paddock/worker/internal/pipe"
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
		"droppedTimers": func(args native.Args) (any, error) { return droppedTimers(args.Int(0), args.String(1)), nil },
		"path":          func(args native.Args) (any, error) { return pathStep(args.String(0), args.Bool(1)), nil },
	}
}

// droppedTimers is the warning for timers that never ran. frames is the stack at which one was set.
func droppedTimers(count int, frames string) string {
	what := "a timer was dropped"
	if count > 1 {
		what = strconv.Itoa(count) + " timers were dropped"
	}
	if place, _, _ := strings.Cut(stackOf(frames), "\n"); place != "" {
		what += " (set " + place + ")"
	}
	return "[" + what + ": only those due within " + pipe.Grace.String() + " of the program's return run; await a timer's work, or clear the timer]"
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
