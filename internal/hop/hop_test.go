package hop_test

import (
	"bytes"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/paddock/paddock/internal/hop"
	"github.com/paddock/paddock/internal/message"
	"github.com/paddock/paddock/internal/testkit"
	"github.com/paddock/paddock/protocol"
)

const bound = 64 << 10

func respond(coding string, body io.Reader) testkit.Transport {
	return func(*http.Request) (*http.Response, error) {
		return &http.Response{StatusCode: http.StatusOK, Header: http.Header{"Content-Encoding": {coding}}, Body: io.NopCloser(body)}, nil
	}
}

func request(method, target string, headers ...string) message.Call {
	return message.Call{ID: 7, HTTP: &protocol.HTTP{Method: method, URL: target, Headers: headers}}
}

func get(t *testing.T, through testkit.Transport) message.Answer {
	return hop.Do(t.Context(), through, request("GET", "http://service.test/"), bound, nil).Answer
}

func compress(t *testing.T, coding string, data []byte) []byte {
	t.Helper()
	var packed bytes.Buffer
	var w io.WriteCloser
	var err error
	switch coding {
	case "gzip":
		w = gzip.NewWriter(&packed)
	case "deflate":
		w = zlib.NewWriter(&packed)
	case "bare":
		w, err = flate.NewWriter(&packed, flate.BestSpeed)
	case "zstd":
		w, err = zstd.NewWriter(&packed)
	}
	if err != nil {
		t.Fatal(err)
	}
	if _, err := w.Write(data); err != nil || w.Close() != nil {
		t.Fatal("cannot compress", err)
	}
	return packed.Bytes()
}

func TestRequestAndResponseCross(t *testing.T) {
	fetch := request("PUT", "https://service.test/a%2Fb|100%?q=a b#secret",
		"x-a", "1", "x-a", "é", "host", "elsewhere.test", "content-length", "9", "upgrade", "websocket", "accept-encoding", "br, gzip;q=0.5")
	fetch.Value = []byte{0, 255}
	answer := hop.Do(t.Context(), testkit.Transport(func(r *http.Request) (*http.Response, error) {
		var wire strings.Builder
		r.Header.Set("User-Agent", "")
		if err := r.Write(&wire); err != nil {
			t.Error(err)
		}
		const want = "PUT /a%2Fb%7C100%25?q=a%20b HTTP/1.1\r\nHost: service.test\r\nContent-Length: 2\r\n" +
			"Accept: */*\r\nAccept-Encoding: gzip;q=0.5\r\nX-A: 1\r\nX-A: \xe9\r\n\r\n\x00\xff"
		if wire.String() != want {
			t.Errorf("sent %q\nwant %q", wire.String(), want)
		}
		return &http.Response{StatusCode: http.StatusFound, Status: "302 Found", Header: http.Header{"Set-Cookie": {"a", "\xff"}, "Location": {"/next"}}}, nil
	}), fetch, bound, nil).Answer
	if answer.ID != 7 || answer.Error != nil || answer.HTTP.Status != http.StatusFound || answer.HTTP.StatusText != "Found" ||
		!slices.Equal(answer.HTTP.Headers, []string{"location", "/next", "set-cookie", "a", "set-cookie", "ÿ"}) {
		t.Errorf("answer %+v, head %+v", answer, answer.HTTP)
	}
}

func TestBadRequestsNeverReachTheTransport(t *testing.T) {
	const target = "http://service.test/"
	for i, fetch := range []message.Call{
		{}, request("", target), request("GET /", target), request("connect", target), request("TRACE", target),
		request("GET", "file:///tmp/x"), request("GET", "/relative"), request("GET", "http://:80/"), request("GET", "http://a/\r\n"),
		request("GET", "http://user:secret@service.test/"), request("GET", "http://user:secret/@service.test/"),
		request("GET", target, "odd"), request("GET", target, "a b", "1"), request("GET", target, "a", "secret\r\nb: 1"), request("GET", target, "a", "€"),
	} {
		answer := hop.Do(t.Context(), testkit.Transport(func(*http.Request) (*http.Response, error) {
			t.Errorf("request %d was sent", i)
			return nil, io.EOF
		}), fetch, bound, nil).Answer
		if answer.Error == nil || strings.Contains(answer.Error.Message, "secret") {
			t.Errorf("request %d: error %v", i, answer.Error)
		}
	}
}

func TestFailures(t *testing.T) {
	for want, through := range map[string]testkit.Transport{
		"panicked: oops":     func(*http.Request) (*http.Response, error) { panic("oops") },
		"neither a response": func(*http.Request) (*http.Response, error) { return nil, nil },
		"status 0":           func(*http.Request) (*http.Response, error) { return &http.Response{}, nil },
		"fetch failed: refused": func(*http.Request) (*http.Response, error) {
			return nil, &url.Error{Op: "Get", URL: "http://service.test/?key=secret", Err: errors.New("refused")}
		},
		"gzip: invalid header": respond("gzip", strings.NewReader("this is not gzip")),
		"unexpected EOF":       respond("gzip", bytes.NewReader(compress(t, "gzip", []byte("cut short"))[:15])),
		"Brotli":               respond("br", strings.NewReader("x")),
		"4 content codings":    respond("gzip,gzip,gzip,gzip", strings.NewReader("x")),
	} {
		if e := get(t, through).Error; e == nil || e.TooLarge || !strings.Contains(e.Message, want) || strings.Contains(e.Message, "secret") {
			t.Errorf("got %v, want %q", e, want)
		}
	}
}

func TestBodiesAreDecompressedUpToTheBound(t *testing.T) {
	for _, c := range []struct {
		header string
		layers []string
	}{
		{"identity", nil}, {"utf-8", nil}, {"GZIP", []string{"gzip"}}, {"deflate", []string{"deflate"}}, {"deflate", []string{"bare"}},
		{"zstd", []string{"zstd"}}, {"deflate, gzip", []string{"deflate", "gzip"}},
	} {
		fetch := func(data []byte) message.Answer {
			for _, layer := range c.layers {
				data = compress(t, layer, data)
			}
			return get(t, respond(c.header, bytes.NewReader(data)))
		}
		empty := get(t, respond(c.header, http.NoBody))
		if empty.Error != nil {
			t.Fatalf("%v, no body: %v", c, empty.Error)
		}
		full := bytes.Repeat([]byte("x"), bound-empty.Size())
		if answer := fetch(full); !bytes.Equal(answer.Value, full) || answer.Size() != bound {
			t.Errorf("%v, at the bound: %d bytes, error %v", c, len(answer.Value), answer.Error)
		}
		if e := fetch(append(full, 'x')).Error; e == nil || !e.TooLarge || !strings.Contains(e.Message, "64 KiB") {
			t.Errorf("%v, one byte more: error %v", c, e)
		}
	}
}

func TestReadingStopsNearTheBound(t *testing.T) {
	emptyBlock := []byte{0, 0, 0, 0xFF, 0xFF}
	for _, coding := range []string{"", "deflate"} {
		body := bytes.NewReader(bytes.Repeat(emptyBlock, 1<<20))
		e := get(t, respond(coding, body)).Error
		if read := int(body.Size()) - body.Len(); e == nil || !e.TooLarge || read > bound*5/4 {
			t.Errorf("coding %q: read %d bytes, error %v", coding, read, e)
		}
	}
	if e := get(t, respond(strings.Repeat("x", bound), http.NoBody)).Error; e == nil || !e.TooLarge {
		t.Errorf("a huge head: error %v", e)
	}
}

func TestCancellingEndsABodyThatIgnoresTheContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	body, writer := io.Pipe()
	go func() {
		_, _ = writer.Write([]byte("part"))
		cancel()
	}()
	answer := hop.Do(ctx, testkit.Transport(func(*http.Request) (*http.Response, error) {
		return &http.Response{StatusCode: http.StatusOK, Body: body}, nil
	}), request("GET", "http://service.test/"), bound, nil).Answer
	if answer.Error == nil {
		t.Errorf("got the body %q", answer.Value)
	}
}

func TestOnlyLargeBodiesReserveMemory(t *testing.T) {
	for _, c := range []struct {
		coding     string
		size, want int
	}{{"gzip", 100, 0}, {"gzip", 1 << 20, 1 << 20}, {"zstd", 100, 8 << 20}, {"zstd", 1 << 20, 9 << 20}} {
		reserved := 0
		through := respond(c.coding, bytes.NewReader(compress(t, c.coding, make([]byte, c.size))))
		answer := hop.Do(t.Context(), through, request("GET", "http://service.test/"), 2<<20, func(bytes int) error {
			reserved += bytes
			return nil
		}).Answer
		if reserved != c.want || len(answer.Value) != c.size {
			t.Errorf("%v: reserved %d for %d bytes, error %v", c, reserved, len(answer.Value), answer.Error)
		}
	}
}
