package local_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/internal/testbin"
	"github.com/paddock/paddock/internal/testkit"
	"github.com/paddock/paddock/protocol"
	"github.com/paddock/paddock/worker"
	"github.com/paddock/paddock/worker/local"
)

func listing(names ...string) string {
	dependencies := map[string]string{}
	for _, name := range names {
		dependencies[name] = "*"
	}
	text, _ := json.Marshal(map[string]any{"dependencies": dependencies})
	return string(text)
}

// install writes files under node_modules, and lists these dependencies.
func install(t *testing.T, names string, files map[string]string) string {
	all := map[string]string{"package.json": listing(strings.Fields(names)...)}
	for name, text := range files {
		all["node_modules/"+name] = text
	}
	return testkit.Folder(t, all)
}

type packaged struct {
	*local.Paddock
	// log is what the node logged as it started.
	log string
}

func startWith(t *testing.T, cfg worker.Config) packaged {
	t.Helper()
	var log bytes.Buffer
	cfg.Logger, cfg.ChildPath = slog.New(slog.NewTextHandler(&log, nil)), testbin.Path(t)
	p := testkit.Must(local.Start(local.Config{Worker: cfg}))(t)
	t.Cleanup(p.Close)
	return packaged{p, log.String()}
}

func (p packaged) ending(t *testing.T, request client.Request) string {
	result, err := p.Execute(t.Context(), request)
	if err != nil {
		return err.Error()
	}
	return string(result.Value)
}

// expect runs programs. Each must give the JSON beside it, or else fail with the pattern that follows a "!".
func (p packaged) expect(t *testing.T, cases [][2]string) {
	t.Helper()
	for _, c := range cases {
		got := p.ending(t, client.Request{Code: c[0]})
		pattern, fails := strings.CutPrefix(c[1], "!")
		if fails && !regexp.MustCompile("^PROGRAM_ERROR.*"+pattern).MatchString(got) || !fails && got != c[1] {
			t.Errorf("%s\n gave %s\n want %s", c[0], got, c[1])
		}
	}
}

func TestPackagesResolveAsInNode(t *testing.T) {
	dir := install(t, "plain esm @scope/mapped browsing linked parts @types/plain", map[string]string{
		"plain/package.json":     "\uFEFF" + `{"name": "plain", "version": "1.2.3", "main": "lib"}`,
		"plain/lib/index.js":     "#!/usr/bin/env node\r\n// caf\xe9\r\nmodule.exports = () => 'called'; module.exports.state = require('../state')",
		"plain/state.js":         `exports.n = 0`,
		"plain/bump.js":          `module.exports = () => ++require("./state.js").n`,
		"plain/data.json":        "\uFEFF" + `{"a": [1]}`,
		"plain/null.js":          `module.exports = null`,
		"plain/deep/index.js":    `exports.where = [process.env.NODE_ENV, global === globalThis, typeof window, this === exports]`,
		"plain/cycle/a.js":       `exports.a = 1; exports.b = require("./b").b`,
		"plain/cycle/b.js":       `exports.b = require("./a").a + 1`,
		"plain/lazy.js":          `exports.read = () => require("fs"); try { require("absent") } catch (e) { exports.code = e.code }`,
		"plain/unused-broken.js": `let let = (`,

		"esm/package.json": `{"name": "esm", "version": "2.0.0", "type": "module", "exports": {".": "./index.js", "./one": "./one.js"},
			"imports": {"#own": {"node": "./absent.js", "default": "./one.js"}}}`,
		"esm/index.js": `import one from "#own"; import self from "esm/one"; export let n = one(); export const up = () => n++, same = one === self;
			export const strict = (function () { return !this })(), later = () => import("plain");
			export class Named { static make() { return new Named() } }
			export function lowered() { using nothing = null; return 1 }`,
		"esm/one.js": `export default () => 1`,

		"@scope/mapped/package.json": `{"name": "@scope/mapped", "version": "3.0.0-rc.1", "exports": {
			".": {"node": "./node.js", "browser": {"require": "./browser.js"}, "default": "./node.js"},
			"./dual": {"import": "./dual.mjs", "require": "./dual.cjs"},
			"./parts/*": ["./src/*.js"], "./parts/private/*": null}}`,
		"@scope/mapped/browser.js":       `exports.build = "browser"`,
		"@scope/mapped/node.js":          `require("fs")`,
		"@scope/mapped/dual.cjs":         `exports.dual = () => "dual"`,
		"@scope/mapped/dual.mjs":         "export const dual = () => 'dual'\nexport default dual;",
		"@scope/mapped/src/a/b.js":       `module.exports = "a/b"`,
		"@scope/mapped/src/private/c.js": `module.exports = "private"`,

		"browsing/package.json": `{"name": "browsing", "browser": {"./io.js": "./web.js", "fs": false, "path": "./web.js"}}`,
		"browsing/index.js":     `module.exports = [require("./io"), require("fs"), require("path")]`,
		"browsing/io.js":        `require("net")`,
		"browsing/web.js":       `module.exports = "web"`,

		"linked": "-> .pnpm/linked@1/node_modules/linked",
		".pnpm/linked@1/node_modules/linked/index.js": `module.exports = require("plain")`,
		".pnpm/linked@1/node_modules/plain":           "-> ../../plain@9/node_modules/plain",
		".pnpm/plain@9/node_modules/plain/index.js":   `module.exports = "its own version"`,

		"parts/a.js":        `module.exports = "a"`,
		"unlisted/index.js": ``,
	})
	p := startWith(t, worker.Config{Packages: dir, ForksPerTemplate: 16})
	// Later templates must not need the files either.
	if err := os.RemoveAll(filepath.Join(dir, "node_modules")); err != nil || p.log != "" {
		t.Fatal(err, p.log)
	}
	p.expect(t, [][2]string{
		{`import f, {state} from "plain"; import * as all from "plain"; [f(), all(), all.default === f, state === all.state]`, `["called","called",true,true]`},
		{`[require("plain") === (await import("plain")).default, await import("plain") === await import("plain/lib/index.js")]`, `[true,true]`},
		{`import bump from "plain/bump"; bump(); require("plain/bump.js")(); require("plain").state.n`, `2`},
		{`import data from "plain/data.json" with {type: "json"}; [data, require("plain/data"), require("plain/null")]`, `[{"a":[1]},{"a":[1]},null]`},
		{`require("plain/deep").where`, `["production",true,"undefined",true]`},
		{`require("plain/cycle/a")`, `{"a":1,"b":2}`},
		{`require("plain/lazy").code`, `"MODULE_NOT_FOUND"`},
		{`require("plain/lazy").read()`, `!plain/lazy.js needs Node's own module "fs"`},
		{`require("plain/unused-broken")`, `!plain/unused-broken.js cannot be compiled`},
		{`import x from "plain/Bump"; x`, `!no subpath "Bump"; it has plain/bump.js`},
		{`import esm, * as all from "esm"; all.up(); [all.n, esm.n, all.same, all.strict, all.Named.make().constructor.name]`, `[2,2,true,true,"Named"]`},
		{`import {later, lowered} from "esm"; [(await later()).default(), lowered()]`, `["called",1]`},
		{`import one from "esm/one.js"; [one(), require("esm/one")(), require("esm/one").default()]`, `[1,1,1]`},
		{`import {nothing} from "esm"; nothing`, `!no export "nothing"`},
		{`import {build} from "@scope/mapped"; import b from "@scope/mapped/parts/a/b"; [build, b]`, `["browser","a/b"]`},
		{`import d, {dual} from "@scope/mapped/dual"; d === dual`, `true`},
		{`require("@scope/mapped/parts/private/c")`, `!no subpath`},
		{`require("@scope/mapped/node.js")`, `!no subpath`},
		{`require("browsing")`, `["web",{},"web"]`},
		{`require("linked")`, `"its own version"`},
		{`require("parts/a")`, `"a"`},
		{`require("parts")`, `!no main entry; it has parts/a.js`},
		{`require("unlisted")`, `!cannot find module "unlisted".*"plain"`},
		{`require("constructor")`, `!cannot find module`},
	})
	if got := p.ending(t, client.Request{Code: `require("plain")`, Modules: map[string]string{"plain": `module.exports = "mine"`}}); got != `"mine"` {
		t.Errorf("the request's own module gave %s", got)
	}
	const want = "@scope/mapped@3.0.0-rc.1 browsing@ esm@2.0.0 linked@ parts@ plain@1.2.3"
	if got := testkit.Must(p.Nodes(t.Context()))(t)[0].Packages; got != want {
		t.Errorf("the status has %q, want %q", got, want)
	}
}

func TestABrokenPackageIsNamedAndSparesTheRest(t *testing.T) {
	t.Parallel()
	broken := map[string][2]string{
		"node":       {`require("node:fs")`, `needs Node's own module`},
		"needy":      {`import "absent"`, `needs the package .+absent.+, which is not installed`},
		"throws":     {`Array.prototype.left = 1; throw new TypeError("no good")`, `TypeError: no good`},
		"dirname":    {`__dirname.length`, `__dirname is not defined`},
		"rejects":    {`Promise.reject(new Error("no good"))`, `nothing handled a rejection: no good`},
		"random":     {`Math.random(); throw "no good"`, `no good`},
		"syntax":     {"\nlet = (", `cannot be compiled: .*line 2`},
		"awaits":     {`export default await 1`, `top-level await`},
		"pattern":    {`/(?<a/`, `Invalid regular expression`},
		"recurses":   {`(function f() { f() })()`, `call stack`},
		"endless":    {`for (;;);`, `still loading after`},
		"hog":        {`for (const all = []; ; ) all.push(new Uint8Array(1e7).fill(1))`, `memory limit|still loading`},
		"missing":    {"", `is not installed`},
		"unparsable": {"", `broken package.json`},
		"empty":      {"", `no JavaScript`},
	}
	names, files := "fine", map[string]string{"fine/index.js": `module.exports = 1`, "unparsable/package.json": "{", "empty/package.json": "{}"}
	cases := [][2]string{{`[require("fine"), typeof [].left]`, `[1,"undefined"]`}}
	for name, c := range broken {
		if names += " " + name; c[0] != "" {
			files[name+"/index.js"] = c[0]
		}
		cases = append(cases, [2]string{`import "` + name + `"`, `!the package "` + name + `" cannot be used.*(` + c[1] + `)`})
	}
	dir := install(t, names, files)
	p := startWith(t, worker.Config{Packages: dir})
	for name, c := range broken {
		if !regexp.MustCompile(`level=WARN .* package=` + name + ` cause=.*(` + c[1] + `)`).MatchString(p.log) {
			t.Errorf("no warning says of %s: %s\n%s", name, c[1], p.log)
		}
	}
	p.expect(t, cases)
	if got := testkit.Must(p.Nodes(t.Context()))(t)[0].Packages; got != "fine@" || strings.Contains(p.log, dir) {
		t.Errorf("the status has %q, and the log:\n%s", got, p.log)
	}
}

func TestAPackageThatNeedsAChildLoadsThere(t *testing.T) {
	t.Parallel()
	needs := map[string][2]string{
		"clock":  {`try { exports.at = Date.now() } catch {}`, `m.at >= before`},
		"origin": {`exports.at = performance.timeOrigin`, `m.at === performance.timeOrigin`},
		"timer":  {`exports.fired = new Promise((resolve) => setTimeout(resolve, 1, true))`, `await m.fired`},
		"helper": {`try { exports.host = new URL("https://a/").host } catch {}`, `m.host === "a"`},
		"later":  {`exports.at = Promise.resolve().then(Date.now)`, `await m.at >= before`},
		"logs":   {`console.log("hello")`, `true`},
		"user":   {`module.exports = require("clock")`, `m.at >= before`},
	}
	var names string
	var cases [][2]string
	files := map[string]string{}
	for name, c := range needs {
		names += " " + name
		files[name+"/index.js"] = c[0]
		cases = append(cases, [2]string{fmt.Sprintf(`const before = Date.now(), m = require(%q); %s`, name, c[1]), "true"})
	}
	p := startWith(t, worker.Config{Packages: install(t, names, files)})
	p.expect(t, cases)
	if strings.Count(p.log, "loaded anew by each run") != len(needs) || strings.Contains(p.log, "WARN") {
		t.Errorf("the log is:\n%s", p.log)
	}
}

func TestPackagesSeeNoneOfAProgramsNames(t *testing.T) {
	const look = `exports.look = () => [new Map([[1, 2]]).size, typeof define, typeof self.define, typeof window, process.env.NODE_ENV, shared, sloppy];`
	p := startWith(t, worker.Config{Packages: install(t, "p", map[string]string{
		"p/index.js": look + `globalThis.shared = 1; sloppy = 2; exports.late = () => require("./late");
			exports.fail = () => { throw new Error("no good") }; exports.spin = () => { for (;;); }`,
		"p/late.js": look,
	})})
	const want = `[1,"undefined","undefined","undefined","production",1,2]`
	got := p.ending(t, client.Request{
		Code:      `import p from "p"; globalThis.Map = globalThis.window = 1; [p.look(), p.late().look(), typeof shared]`,
		Providers: []client.Provider{{Name: "define"}, {Name: "process"}},
	})
	if got != "["+want+","+want+`,"undefined"]` {
		t.Errorf("got %s", got)
	}
	for _, call := range []string{"fail", "spin"} {
		_, err := p.Execute(t.Context(), client.Request{Code: "const p = require('p')\n\np." + call + "()", Limits: protocol.Limits{Timeout: 5e8}})
		if fault, ok := errors.AsType[*protocol.Fault](err); !ok || fault.Line != 3 {
			t.Errorf("%s() ended with %#v, which should be at the program's line 3", call, err)
		}
	}
}

func TestPackagesAreOutsideTheMemoryLimit(t *testing.T) {
	t.Parallel()
	dir := install(t, "large", map[string]string{"large/index.js": `exports.rows = Array.from({length: 1e6}, (_, i) => ({i, name: "row " + i}))`})
	least := protocol.Limits{Memory: 8 << 20}
	p := startWith(t, worker.Config{Packages: dir, Limits: least, MaxLimits: least})
	p.expect(t, [][2]string{
		// What outlives the young generation takes full collections.
		{`let kept = []; for (let i = 0; i < 4e6; i++) kept[i % 1e5] = {i}; require("large").rows.length`, `1000000`},
		// Intl's growth asks for those that compact the heap.
		{`for (let i = 0; i < 300; i++) new Intl.DateTimeFormat("de").format(i); require("large").rows[7].name`, `"row 7"`},
	})
	if got := p.ending(t, client.Request{Code: `Array.from({length: 2e6}, (_, i) => ({i, name: "row " + i})).length`}); !strings.HasPrefix(got, "MEMORY_LIMIT") {
		t.Errorf("a program as large as the package gave %s", got)
	}
}

func TestAFolderOfNoUseFailsTheStart(t *testing.T) {
	holding := func(text string) string { return testkit.Folder(t, map[string]string{"package.json": text}) }
	var many []string
	for i := range 257 {
		many = append(many, fmt.Sprint("p", i))
	}
	for dir, want := range map[string]string{
		filepath.Join(t.TempDir(), "absent"):         "no such file or directory; name a folder",
		t.TempDir():                                  "has no package.json",
		filepath.Join(holding("{}"), "package.json"): "is a file",
		holding(""):                                  "line 1",
		holding("{\r\n\"a\": 1,\r\n}"):               "line 3",
		holding("[]"):                                "must hold an object",
		holding(`{"dependencies": ["a"]}`):           `"dependencies" must be an object`,
		holding(listing("../up")):                    "not a package's name",
		holding(listing(many...)):                    "over the limit of 256",
	} {
		if _, err := local.Start(local.Config{Worker: worker.Config{Packages: dir}}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	// This is {} as Windows PowerShell saves it.
	if p := startWith(t, worker.Config{Packages: holding("\xff\xfe{\x00}\x00")}); !strings.Contains(p.log, "offers none") {
		t.Errorf("the log is: %s", p.log)
	}
}

// fromNPM returns a folder that offers these of the repository's dev dependencies.
func fromNPM(t testing.TB, names ...string) string {
	installed := testkit.Must(filepath.Abs("../../node_modules"))(t)
	for _, name := range names {
		if _, err := os.Stat(filepath.Join(installed, name)); err != nil {
			t.Skipf("node_modules lacks %s; run `npm ci` in the repository's root", name)
		}
	}
	return testkit.Folder(t, map[string]string{"package.json": listing(names...), "node_modules": "-> " + installed})
}

func TestPackagesFromNPM(t *testing.T) {
	t.Parallel()
	dir := fromNPM(t, "lodash", "lodash-es", "papaparse", "dayjs", "date-fns", "zod", "js-yaml")
	p := startWith(t, worker.Config{Packages: dir, Limits: protocol.Limits{Memory: 8 << 20}})
	if p.log != "" {
		t.Errorf("not all are loaded in the template:\n%s", p.log)
	}
	var cases [][2]string
	for _, c := range [][4]string{
		{"lodash", "chunk", `([1, 2], 1)`, `[[1],[2]]`},
		{"lodash/fp", "map", `((n) => n + 1)([1])`, `[2]`},
		{"lodash-es", "chunk", `([1, 2], 1)`, `[[1],[2]]`},
		{"papaparse", "parse", `("a\n1", {header: true}).data`, `[{"a":"1"}]`},
		{"dayjs", "unix", `(0).year()`, `1970`},
		{"date-fns", "format", `(0, "yyyy")`, `"1970"`},
		{"zod", "object", `({}).parse({a: 1})`, `{}`},
		{"zod/v3", "string", `().parse("a")`, `"a"`},
		{"zod/v4", "string", `().safeParse(1).error.issues[0].code`, `"invalid_type"`},
		{"js-yaml", "load", `("a: [1]")`, `{"a":[1]}`},
	} {
		for _, form := range []string{
			`import m from %q; m.%s%s`, `import * as m from %q; m.%s%s`, `import {%[2]s} from %[1]q; %[2]s%[3]s`,
			`require(%q).%s%s`, `(await import(%q)).%s%s`, `(await import(%q)).default.%s%s`,
		} {
			cases = append(cases, [2]string{fmt.Sprintf(form, c[0], c[1], c[2]), c[3]})
		}
	}
	p.expect(t, append(cases, [][2]string{
		{`import a from "lodash/groupBy"; import b from "lodash-es/groupBy.js"; [a, b, require("lodash-es/groupBy")].map((f) => f([1], String))`, `[{"1":[1]},{"1":[1]},{"1":[1]}]`},
		{`import _ from "lodash-es"; _([1, 2]).map((n) => n * 2).sum()`, `6`},
		{`import _ from "lodash"; await new Promise((resolve) => _.debounce(resolve, 1)(_.template("<%= a %>")({a: 1})))`, `"1"`},
		{`import * as dayjs from "dayjs"; import utc from "dayjs/plugin/utc.js"; import "dayjs/locale/de";
			dayjs.extend(utc); [dayjs(0).year(), dayjs.utc(0).locale("de").format("MMMM")]`, `[1970,"Januar"]`},
		{`import format from "date-fns/format"; import de from "date-fns/locale/de"; format(0, "MMMM", {locale: de})`, `"Januar"`},
		{`import {z} from "zod"; import * as v4 from "zod/v4"; z.object({a: z.number()}).safeParse({}).error instanceof v4.ZodError`, `true`},
	}...))
	const locales = `import {format} from "date-fns"; import {ja} from "date-fns/locale"; format(0, "MMMM", {locale: ja})`
	if got := p.ending(t, client.Request{Code: locales, Limits: protocol.Limits{Memory: 32 << 20}}); got != `"1月"` {
		t.Errorf("date-fns/locale gave %s", got)
	}
}

func TestASessionParsesALargeCSVAndSummarisesItLater(t *testing.T) {
	t.Parallel()
	p := startWith(t, worker.Config{Packages: fromNPM(t, "lodash", "papaparse", "dayjs", "date-fns", "zod", "js-yaml")})
	var csv strings.Builder
	csv.WriteString("id,day,region,customer,amount\n")
	rows := 0
	for ; csv.Len() < 15e6 || rows%4 != 0; rows++ {
		fmt.Fprintf(&csv, "%d,2026-03-%02d,%s,\"Customer %d, Ltd\",2.5\n", rows, rows%28+1, []string{"north", "south", "east", "west"}[rows%4], rows%9973)
	}
	export := client.Tool{Name: "export", Handler: func(context.Context, json.RawMessage) (any, error) { return csv.String(), nil }}
	first := testkit.Must(p.Execute(t.Context(), client.Request{
		Session: client.NewSession, Providers: []client.Provider{{Name: "sales", Tools: []client.Tool{export}}},
		Code: `import Papa from "papaparse"; const rows = Papa.parse(await sales.export(), {header: true, dynamicTyping: true, skipEmptyLines: true}).data`,
	}))(t)
	got := p.ending(t, client.Request{Session: first.ExecutionID, Code: `import _ from "lodash"; import dayjs from "dayjs"; import {format} from "date-fns";
		import {z} from "zod"; import {dump} from "js-yaml";
		const last = z.string().parse(_.maxBy(rows, "day").day), north = _.sumBy(_.groupBy(rows, "region").north, "amount");
		dump({rows: rows.length, north, last: format(dayjs(last).toDate(), "MMM d")})`})
	if want := fmt.Sprintf(`"rows: %d\nnorth: %v\nlast: Mar 28\n"`, rows, float64(rows/4)*2.5); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
