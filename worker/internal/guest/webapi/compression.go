package webapi

import (
	"bytes"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"encoding"
	"encoding/binary"
	"errors"
	"hash/adler32"
	"hash/crc32"
	"io"

	resumable "github.com/klauspost/compress/flate"

	"github.com/paddock/paddock/worker/internal/guest/native"
)

const (
	// windowSize is how far back deflate data can refer.
	windowSize = 32 << 10
	// A call of inflate stops at the first end of a block after enoughOutput, or inside a block after
	// minPiece. Inside a long block it goes further, up to maxPiece, since each call decodes from the block's start.
	enoughOutput = 256 << 10
	minPiece     = 1 << 20
	maxPiece     = 8 << 20
)

// The parts of a stream, in order.
const (
	inHeader = iota
	inBlocks
	inTrailer
)

// progress is a stream's state, which the guest keeps between calls.
type progress struct {
	Part uint8
	// Bit is where the current block starts in its first byte, and Given is how much of its output the guest has had.
	Bit   uint8
	Given int64
	// Sum and Size are those of the uncompressed data so far.
	Sum, Size uint32
}

// stream is compressed data in one of the formats gzip, deflate (which is zlib's) and deflate-raw.
type stream struct {
	progress
	format string
	// window is the output that came just before the current block.
	window []byte
}

// resume reads a format and a state from the first two arguments. No state is the start.
func resume(args native.Args) *stream {
	s := &stream{format: args.String(0)}
	if n, err := binary.Decode(args.Bytes(1), binary.BigEndian, &s.progress); err == nil {
		s.window = args.Bytes(1)[n:]
	} else if s.format == "deflate" {
		s.Sum = adler32.Checksum(nil)
	}
	s.Bit %= 8
	s.Given = max(s.Given, 0)
	return s
}

func (s *stream) state() []byte {
	state, _ := binary.Append(nil, binary.BigEndian, s.progress) // its size is fixed
	return append(state, s.window...)
}

// count adds uncompressed data to the checksum.
func (s *stream) count(data []byte) {
	s.Size += uint32(len(data))
	switch s.format {
	case "gzip":
		s.Sum = crc32.Update(s.Sum, crc32.IEEETable, data)
	case "deflate":
		// Only its marshalled form, which ends with the sum, lets this hash go on from a sum.
		hash := adler32.New()
		state, _ := hash.(encoding.BinaryMarshaler).MarshalBinary()
		binary.BigEndian.PutUint32(state[len(state)-adler32.Size:], s.Sum)
		_ = hash.(encoding.BinaryUnmarshaler).UnmarshalBinary(state)
		_, _ = hash.Write(data)
		s.Sum = hash.Sum32()
	}
}

func (s *stream) header() []byte {
	switch s.format {
	case "gzip":
		return []byte{0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 0xff} // no name, time or system
	case "deflate":
		return []byte{0x78, 0x9c}
	}
	return nil
}

func (s *stream) trailer() []byte {
	switch s.format {
	case "gzip":
		return binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint32(nil, s.Sum), s.Size)
	case "deflate":
		return binary.BigEndian.AppendUint32(nil, s.Sum)
	}
	return nil
}

// deflate(format, state, bytes, last) gives the next output and the next state.
// Each call's blocks stand alone and end on a whole byte, so the next call's can follow them.
func deflate(args native.Args) (any, error) {
	s := resume(args)
	var out bytes.Buffer
	if s.Part == inHeader {
		out.Write(s.header())
		s.Part = inBlocks
	}
	s.count(args.Bytes(2))
	// Nothing here can fail: the level is valid, and the output is a buffer.
	w, _ := flate.NewWriter(&out, flate.DefaultCompression)
	_, _ = w.Write(args.Bytes(2))
	if args.Bool(3) {
		_ = w.Close()
		out.Write(s.trailer())
	} else {
		_ = w.Flush()
	}
	return []any{out.Bytes(), s.state()}, nil
}

var errFull = errors.New("there is more output than one call gives")

// inflate(format, state, bytes) gives the next output, the next state, how many of the bytes it will not need again,
// and why it stopped: it is "full", "hungry" for more input, "ended", or "corrupt", which comes with the reason.
func inflate(args native.Args) (any, error) {
	s, input := resume(args), args.Bytes(2)
	rest, out, err := s.decode(input)
	status, problem := "ended", ""
	switch {
	case errors.Is(err, errFull):
		status = "full"
	case errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, io.EOF):
		status = "hungry"
	case err != nil:
		status, problem = "corrupt", err.Error()
	}
	return []any{out, s.state(), len(input) - len(rest), status, problem}, nil
}

func (s *stream) decode(input []byte) (rest, out []byte, err error) {
	rest, out = input, []byte{}
	if s.Part == inHeader {
		if rest, err = s.skipHeader(input); err != nil {
			return input, out, err
		}
		s.Part = inBlocks
	}
	if s.Part == inBlocks {
		rest, out, err = s.decodeBlocks(rest)
		s.count(out)
		if err != nil {
			return rest, out, err
		}
		s.Part, s.window = inTrailer, nil
	}
	trailer := s.trailer()
	if len(rest) < len(trailer) {
		return rest, out, io.ErrUnexpectedEOF
	}
	if !bytes.HasPrefix(rest, trailer) {
		return rest, out, errors.New("its checksum or length is wrong")
	}
	return rest[len(trailer):], out, nil
}

func (s *stream) skipHeader(input []byte) (rest []byte, err error) {
	const presetDictionary, reservedFlags = 0x20, 0xe0
	isGzip := bytes.HasPrefix(input, []byte{0x1f, 0x8b})
	source := bytes.NewReader(input)
	switch s.format {
	case "gzip":
		if len(input) >= 2 && !isGzip || len(input) >= 4 && input[3]&reservedFlags != 0 {
			err = gzip.ErrHeader
		} else {
			_, err = gzip.NewReader(source)
		}
	case "deflate":
		if len(input) >= 2 && input[1]&presetDictionary != 0 {
			err = zlib.ErrHeader
		} else {
			_, err = zlib.NewReader(source)
		}
	}
	switch {
	case errors.Is(err, zlib.ErrHeader) && isGzip:
		err = errors.New(`it has a gzip header; use "gzip"`)
	case errors.Is(err, zlib.ErrHeader):
		err = errors.New(`its header is wrong; for data with no zlib header, such as a zip entry's, use "deflate-raw"`)
	case errors.Is(err, gzip.ErrHeader):
		err = errors.New("its header is wrong; fetch has already decoded a body that came with a Content-Encoding")
	}
	return input[len(input)-source.Len():], err
}

// decodeBlocks starts at the current block, since a decoder can be resumed only between blocks. Its error is nil after the last.
func (s *stream) decodeBlocks(input []byte) (rest, out []byte, err error) {
	source := bytes.NewReader(input)
	// These count from where this call starts: input in the first two, and output in the others.
	var blockStart, drift, blockOutput, decoded int64
	onBlockEnd := func(at resumable.InflateCheckpoint) {
		if isStored(input[blockStart:], s.Bit) {
			// The library counts a byte twice if it had read ahead into such a block. It has read no further than its end.
			drift = at.CompressedOffset - int64(len(input)-source.Len())
		}
		blockStart, s.Bit, blockOutput = at.CompressedOffset-drift, at.BitOffset, at.UncompressedOffset
		s.window = append(s.window[:0], at.Window...)
	}
	decoder := resumable.NewReaderOpts(source, resumable.WithPartialBlock(), resumable.WithEobCallback(onBlockEnd),
		resumable.WithResumeFrom(resumable.InflateCheckpoint{BitOffset: s.Bit, Window: s.window}))

	limit := int(min(minPiece+s.Given/4, maxPiece))
	// A read of this size takes all that has been decoded, so no output is left before the end of a block.
	piece := make([]byte, windowSize)
	out = []byte{}
	for err == nil {
		var n int
		n, err = decoder.Read(piece)
		out = append(out, piece[min(max(s.Given-decoded, 0), int64(n)):n]...)
		decoded += int64(n)
		if err == nil && (len(out) >= limit || len(out) >= enoughOutput && decoded == blockOutput) {
			err = errFull
		}
	}
	s.Given = max(s.Given, decoded) - blockOutput
	if errors.Is(err, io.EOF) {
		return input[len(input)-source.Len():], out, nil
	}
	if _, corrupt := errors.AsType[resumable.CorruptInputError](err); corrupt {
		err = errors.New("it is corrupt") // the library's offset is not the stream's
	}
	return input[blockStart:], out, err
}

// isStored reports whether the block that starts at this bit is an uncompressed one.
func isStored(block []byte, bit uint8) bool {
	var first [2]byte
	copy(first[:], block)
	return binary.LittleEndian.Uint16(first[:])>>(bit+1)&3 == 0
}
