package webapi_test

import (
	"bytes"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"testing"

	"github.com/paddock/paddock/internal/message"
	"github.com/paddock/paddock/internal/testkit"
	"github.com/paddock/paddock/protocol"
	"github.com/paddock/paddock/worker/internal/guest/guesttest"
)

const compressionHelpers = `const cut = function* (bytes, size) { for (let i = 0; i < bytes.length; i += size) yield bytes.subarray(i, i + size) },
	through = (stream, bytes, size = 1e9) => new Response(ReadableStream.from(cut(bytes, size)).pipeThrough(stream)).bytes(),
	pack = (format, ...rest) => through(new CompressionStream(format), ...rest), unpack = (format, ...rest) => through(new DecompressionStream(format), ...rest); `

// mixed gives text, noise and runs, which take different kinds of block.
func mixed(random *rand.Rand, size int) []byte {
	var data []byte
	for len(data) < size {
		kind, end := random.IntN(3), len(data)+random.IntN(size/8)
		for len(data) < end {
			switch kind {
			case 0:
				data = fmt.Appendf(data, "row %d\n", random.IntN(1000))
			case 1:
				data = append(data, byte(random.Uint32()))
			default:
				data = append(data, 0)
			}
		}
	}
	return data
}

type flusher interface {
	io.WriteCloser
	Flush() error
}

// runWithBytes runs a program in which t.get(i) gives one of the values, and t.echo only waits.
func runWithBytes(t *testing.T, code string, values ...[]byte) string {
	t.Helper()
	program := &protocol.Program{Code: compressionHelpers + code, Providers: []protocol.Provider{{Name: "t"}}}
	got := guesttest.RunWith(t, program, func(call message.Call) message.Answer {
		if call.Tool == "echo" {
			return message.Answer{}
		}
		return message.Answer{Binary: true, Value: values[call.Value[0]-'0']}
	})
	if got.Fault != nil {
		t.Fatal(got.Fault)
	}
	return got.Value
}

func TestCompressionAgreesWithGo(t *testing.T) {
	for format, codec := range map[string]struct {
		writer func(io.Writer) flusher
		reader func(io.Reader) (io.ReadCloser, error)
	}{
		"gzip": {
			func(w io.Writer) flusher { z := gzip.NewWriter(w); z.Name, z.Extra = "a.txt", []byte("x"); return z },
			func(r io.Reader) (io.ReadCloser, error) { return gzip.NewReader(r) },
		},
		"deflate": {func(w io.Writer) flusher { return zlib.NewWriter(w) }, zlib.NewReader},
		"deflate-raw": {
			func(w io.Writer) flusher { return testkit.Must(flate.NewWriter(w, flate.BestSpeed))(t) },
			func(r io.Reader) (io.ReadCloser, error) { return flate.NewReader(r), nil },
		},
	} {
		for size, chunk := range map[int]int{1000: 1, 50_000: 777, 1_000_000: 1 << 30} {
			t.Run(fmt.Sprint(format, "/", size), func(t *testing.T) {
				random := rand.New(rand.NewPCG(1, uint64(size)))
				plain := mixed(random, size)
				var packed bytes.Buffer
				w := codec.writer(&packed)
				for rest := bytes.NewBuffer(plain); rest.Len() > 0; {
					testkit.Must(w.Write(rest.Next(random.IntN(size / 10))))(t)
					_ = w.Flush()
				}
				_ = w.Close()

				var repacked []byte
				got := runWithBytes(t, fmt.Sprintf(`const format = %q, size = %d, plain = await t.get(0), packed = await pack(format, plain, size);
					if (Buffer.compare(await unpack(format, await t.get(1), size), plain)) throw "it decompressed to other bytes";
					if (Buffer.compare(await pack(format, plain), packed)) throw "compression depends on the chunks";
					return packed`, format, chunk), plain, packed.Bytes())
				if err := json.Unmarshal([]byte(got), &repacked); err != nil {
					t.Fatal(err)
				}
				if !bytes.Equal(testkit.Must(io.ReadAll(testkit.Must(codec.reader(bytes.NewReader(repacked)))(t)))(t), plain) {
					t.Error("it compressed to other bytes")
				}
			})
		}
	}
}

// A wait ends the helper's lease. The blocks here are longer than one request's output.
func TestDecompressionDoesNotDependOnWaits(t *testing.T) {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	testkit.Must(w.Write(bytes.Repeat([]byte("a line\n"), 1<<20)))(t)
	_ = w.Close()
	got := runWithBytes(t, `const blob = new Blob([await t.get(0)]);
		const sizes = (wait) => Array.fromAsync(blob.stream().pipeThrough(new DecompressionStream("gzip")), async (chunk) => (await wait(), chunk.length));
		const quick = await sizes(() => {});
		return [quick.reduce((a, b) => a + b), Math.max(...quick), quick.join() === (await sizes(() => t.echo())).join()]`, packed.Bytes())
	if want := `[7340032,65536,true]`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestCompressionStreams(t *testing.T) {
	const setUp = compressionHelpers + `const formats = ["gzip", "deflate", "deflate-raw"], text = Buffer.from("hello ".repeat(9)),
		problem = (p) => p.then(() => "nothing", (e) => e.name + e.message.slice(e.message.lastIndexOf(":"))),
		problems = async (f) => [...new Set((await Promise.all(formats.map(async (format) => Promise.all(f(await pack(format, text)).map((bad) => problem(unpack(format, bad))))))).flat())]; `
	runStreamExamples(t, []example{
		{"nothing", setUp + `return Promise.all(formats.map(async (f) => (await unpack(f, await pack(f, new Uint8Array()))).length))`, `[0, 0, 0]`},
		{"truncated anywhere", setUp + `return problems((b) => Array.from(b, (_, n) => b.subarray(0, n)))`, `["TypeError: it is cut short"]`},
		{"trailing bytes, or a second member", setUp + `return problems((b) => [Buffer.concat([b, Buffer.of(0)]), Buffer.concat([b, b])])`, `["TypeError: there are more bytes after its end"]`},
		{"corrupt", setUp + `const [g, d] = [await pack("gzip", text), await pack("deflate", text)];
			return Promise.all([unpack("gzip", g.with(-1, 1)), unpack("gzip", g.with(-8, ~g.at(-8))), unpack("deflate", d.with(-1, ~d.at(-1))), unpack("gzip", g.with(10, 7)), unpack("deflate", g)].map(problem))`,
			`["TypeError: its checksum or length is wrong", "TypeError: its checksum or length is wrong", "TypeError: its checksum or length is wrong", "TypeError: it is corrupt", "TypeError: it has a gzip header; use \"gzip\""]`},
		{"a failure has the program's line", `return all(new Blob(["junk"]).stream().pipeThrough(new DecompressionStream("gzip"))).catch((e) => e.stack.includes("at program:2:"))`, `true`},
		{"bad arguments", setUp + `return [thrown(() => new CompressionStream("br")), thrown(() => new DecompressionStream()), await failure(all(from(["a"]).pipeThrough(new CompressionStream("gzip"))))]`, `["TypeError", "TypeError", "TypeError"]`},
		{"output comes before the close", setUp + `const s = new DecompressionStream("gzip"); s.writable.getWriter().write((await pack("gzip", text)).buffer); return (await s.readable.getReader().read()).value.length`, `54`},
		{"writes may be awaited before reading", setUp + `const s = new CompressionStream("gzip"), w = s.writable.getWriter(); await w.write(text); await w.close();
			return text.equals(await unpack("gzip", await new Response(s.readable).bytes()))`, `true`},
		{"a reader may stop early", setUp + `const s = new DecompressionStream("gzip"), piped = failure(new Blob([await pack("gzip", new Uint8Array(4e6))]).stream().pipeTo(s.writable)), r = s.readable.getReader();
			await r.read(); await tick(); await r.cancel("enough"); return piped`, `"enough"`},
	})
}
