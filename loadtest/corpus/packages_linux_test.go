package corpus

import (
	"slices"
	"testing"

	"github.com/paddock/paddock/internal/testkit"
	"github.com/paddock/paddock/worker"
)

func TestSiblingsShareNothingThroughAPackage(t *testing.T) {
	r := newRig(t, worker.Config{Slots: 1, Packages: testkit.Folder(t, map[string]string{
		"package.json":                 `{"dependencies": {"store": "*", "math": "*", "bytes": "*", "clock": "*", "user": "*"}}`,
		"node_modules/store/index.js":  `const kept = []; exports.keep = (value) => kept.push(value); exports.global = globalThis; exports.draw = Math.random`,
		"node_modules/store/part.js":   `exports.kept = []`,
		"node_modules/math/index.js":   `try { module.exports = Math.random() } catch { module.exports = 4 }`,
		"node_modules/bytes/index.js":  `module.exports = Promise.resolve().then(() => crypto.randomUUID())`,
		"node_modules/clock/index.js":  `module.exports = globalThis.first ??= performance.timeOrigin + performance.now()`,
		"node_modules/user/index.js":   `module.exports = require("hidden")`,
		"node_modules/hidden/index.js": `module.exports = Math.random()`,
	})})
	template := only(t, templateRole)
	twice := func(code string) (first, second string) {
		first, second = r.run(t, program{code: code}).ending, r.run(t, program{code: code}).ending
		if !matches("OK ", first) || !matches("OK ", second) || !slices.Equal(withRole(templateRole), []int{template}) {
			t.Fatalf("%s, in forks of one template, gave %s and %s", code, first, second)
		}
		return first, second
	}
	for _, count := range []string{
		`require("store").keep("secret")`,
		`require("store/part").kept.push("secret")`,
		`(require("store").added ??= []).push("secret")`,
		`(require("store").global.added ??= []).push("secret")`,
	} {
		if first, second := twice(count + "; " + count); first != "OK 2" || second != "OK 2" {
			t.Errorf("%s counted %s, and in the next run %s", count, first, second)
		}
	}
	for _, draw := range []string{`require("math")`, `await require("bytes")`, `require("clock")`, `require("user")`, `require("store").draw()`, `Math.random()`} {
		if first, second := twice(draw); first == second {
			t.Errorf("%s gave %s in two runs", draw, first)
		}
	}
}
