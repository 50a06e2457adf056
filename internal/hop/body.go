package hop

import (
	"bufio"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/klauspost/compress/zstd"
)

const (
	// maxCodings bounds the decompressors that one response can make us allocate.
	maxCodings = 3
	// maxZstdWindow is the most that HTTP's zstd coding may use (RFC 9659).
	maxZstdWindow = 8 << 20
	// framingSlack is how much longer than its content a compressed body may be,
	// beside an eighth of the content's bound.
	framingSlack = 4 << 10
	smallBody    = 64 << 10
)

var errOverflow = errors.New("the body is over its bound")

// readBody undoes the content codings and returns at most limit bytes, or errOverflow.
func readBody(body io.Reader, codings []string, limit int, reserve func(bytes int) error) ([]byte, error) {
	if len(codings) > maxCodings {
		return nil, fmt.Errorf("it has %d content codings, over the limit of %d", len(codings), maxCodings)
	}
	for _, coding := range slices.Backward(codings) {
		if coding == "zstd" && reserve != nil {
			// Its window is large however small the body.
			if err := reserve(maxZstdWindow); err != nil {
				return nil, err
			}
		}
		if coding == "br" {
			return nil, errors.New("the server sent Brotli, which was not offered; gzip, deflate and zstd are supported")
		}
		decode := decoderFor(coding)
		if decode == nil {
			// As on the web: servers put "identity", "utf-8" and the like here.
			continue
		}
		// Each layer is bounded, since a stream can go on for ever and yield nothing.
		compressed := bufio.NewReader(&boundedReader{body, limit + limit/8 + framingSlack})
		if _, err := compressed.Peek(1); errors.Is(err, io.EOF) {
			return nil, nil
		} else if err != nil {
			return nil, err
		}
		decoded, err := decode(compressed)
		if err != nil {
			return nil, err
		}
		defer decoded.Close()
		body = decoded
	}
	body = &boundedReader{body, limit}
	if reserve != nil {
		body = &reservingReader{source: body, left: smallBody, reserve: reserve}
	}
	return io.ReadAll(body)
}

// reservingReader reads no byte beyond the first smallBody before it has been reserved.
type reservingReader struct {
	source  io.Reader
	left    int
	reserve func(bytes int) error
}

func (r *reservingReader) Read(p []byte) (int, error) {
	if r.left == 0 {
		if err := r.reserve(smallBody); err != nil {
			return 0, err
		}
		r.left = smallBody
	}
	n, err := r.source.Read(p[:min(len(p), r.left)])
	r.left -= n
	return n, err
}

type decoder func(*bufio.Reader) (io.ReadCloser, error)

func decoderFor(coding string) decoder {
	switch coding {
	case "gzip", "x-gzip":
		return func(r *bufio.Reader) (io.ReadCloser, error) { return gzip.NewReader(r) }
	case "deflate":
		return inflate
	case "zstd":
		return unzstd
	}
	return nil
}

// inflate accepts the zlib wrapper that "deflate" means, and the bare stream that some servers send.
func inflate(r *bufio.Reader) (io.ReadCloser, error) {
	if start, _ := r.Peek(2); len(start) == 2 && start[0]&0x0F == 8 && (int(start[0])<<8|int(start[1]))%31 == 0 {
		return zlib.NewReader(r)
	}
	return flate.NewReader(r), nil
}

func unzstd(r *bufio.Reader) (io.ReadCloser, error) {
	decoded, err := zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderLowmem(true),
		zstd.WithDecoderMaxWindow(maxZstdWindow), zstd.WithDecoderMaxMemory(maxZstdWindow))
	if err != nil {
		return nil, err
	}
	return decoded.IOReadCloser(), nil
}

// boundedReader fails with errOverflow on the first byte beyond limit.
type boundedReader struct {
	source io.Reader
	limit  int
}

func (b *boundedReader) Read(p []byte) (int, error) {
	if b.limit < 0 {
		return 0, errOverflow
	}
	n, err := b.source.Read(p[:min(len(p), b.limit+1)])
	b.limit -= n
	if b.limit < 0 {
		return 0, errOverflow
	}
	return n, err
}
