package corpus

import "testing"

// bomb defines a function that decompresses a number of pieces, each of which gives 256 KiB of lines.
// The compressor's first output stands alone, so it can be repeated. The last two bytes are an empty final block.
const bomb = `const lines = Buffer.alloc(MiB, "x".repeat(63) + "\n"), packer = new Blob([lines]).stream().pipeThrough(new CompressionStream("deflate-raw"));
	const {value: piece} = await packer.getReader().read();
	const bomb = (pieces) => new Blob([...Array(pieces).fill(piece), Uint8Array.of(3, 0)]).stream().pipeThrough(new DecompressionStream("deflate-raw"));`

func TestDecompressionStaysWithinTheLimits(t *testing.T) {
	judge(t, []program{
		{name: "a bomb read whole", ends: "MEMORY_LIMIT|PROGRAM_ERROR: RangeError: .*alloc", code: bomb + `await new Response(bomb(4096)).bytes()`},
		{name: "a bomb read for ever", limits: runClock, ends: "TIMEOUT", code: bomb + `for (;;) await bomb(4096).pipeTo(new WritableStream())`},
		{name: "a bomb that nobody reads", ends: "OK 1", code: bomb + `bomb(4096); await tools.nothing(); return 1`},
		{name: "more lines than fit in memory", ends: "OK 2097152", code: bomb + `let n = 0;
			for await (const text of bomb(512).pipeThrough(new TextDecoderStream())) n += text.split("\n").length - 1;
			return n`},
	})
}
