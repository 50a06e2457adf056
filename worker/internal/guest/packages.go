package guest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/paddock/paddock/internal/format"
	"github.com/paddock/paddock/worker/internal/engine"
	"github.com/paddock/paddock/worker/internal/pipe"
	"github.com/paddock/paddock/worker/internal/source"
)

const maxProblem = 500

// loadPackages passes the node's records about packages to js/packages.js. It returns the rehearsal's script, which it extends.
func loadPackages(g *engine.Guest, node io.ReadWriter, rehearsal string) (string, error) {
	loaded, spoiled := "", false
	for {
		record, err := pipe.ReadRecord(node, math.MaxInt32)
		if err != nil {
			return "", err
		}
		if record.String(0) == "done" {
			break
		}
		_, uses := g.Prepare(pipe.Append(nil, record...))
		if record.String(0) != "load" {
			continue
		}
		verdict := judge(g, uses)
		loaded, spoiled = record.String(1), spoiled || verdict != pipe.Verdict{}
		if _, err := node.Write(pipe.AppendVerdict(nil, verdict)); err != nil {
			return "", err
		}
	}
	if spoiled {
		return "", errors.New("a package has left something in the template that runs must not share")
	}
	if loaded == "" {
		return rehearsal, nil
	}
	return importing(loaded, rehearsal)
}

// importing adds imports to a program, so that children inherit the module loader compiled.
func importing(name, program string) (script string, err error) {
	code := fmt.Sprintf("import one, * as all from %[1]q; void [one, all, require(%[1]q)];\n%s", name, program)
	_, err = source.Prepare(source.Input{Code: code}, func(candidate string) *source.Error {
		script = candidate
		return nil
	})
	return script, err
}

// judge says what came of the package that has just been loaded.
func judge(g *engine.Guest, uses engine.Uses) pipe.Verdict {
	reply, later := g.Prepare(pipe.Append(nil, "report"))
	if uses.Helper || later.Helper {
		return pipe.Verdict{NeedsChild: true} // any failure may be for want of the helper
	}
	record, err := pipe.ReadRecord(bytes.NewReader(reply), len(reply))
	if err != nil {
		return pipe.Verdict{Problem: "it broke the runtime as it loaded"}
	}
	return pipe.Verdict{Problem: format.Clip(record.String(0), maxProblem), NeedsChild: uses.ClockOrRandom || later.ClockOrRandom}
}
