package testkit

import (
	"io"
	"net"
	"net/http"
	"sync/atomic"
	"testing"

	"golang.org/x/net/http2"
)

// ResettingServer serves HTTP/2 on loopback, and counts its requests. It resets the first in the way that has net/http send it again.
func ResettingServer(t testing.TB) (url string, transport *http.Transport, requests *atomic.Int32) {
	requests = new(atomic.Int32)
	serve := func(conn net.Conn) {
		defer conn.Close()
		_, _ = io.CopyN(io.Discard, conn, int64(len(http2.ClientPreface)))
		framer := http2.NewFramer(conn, conn)
		_ = framer.WriteSettings()
		for frame, err := framer.ReadFrame(); err == nil; frame, err = framer.ReadFrame() {
			if header := frame.Header(); header.Type == http2.FrameHeaders {
				code := http2.ErrCodeProtocol
				if requests.Add(1) > 1 {
					code = http2.ErrCodeInternal
				}
				_ = framer.WriteRSTStream(header.StreamID, code)
			}
		}
	}
	listener := Must(net.Listen("tcp", "127.0.0.1:0"))(t)
	t.Cleanup(func() { listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go serve(conn)
		}
	}()
	transport = &http.Transport{Protocols: new(http.Protocols)}
	transport.Protocols.SetUnencryptedHTTP2(true)
	t.Cleanup(transport.CloseIdleConnections)
	return "http://" + listener.Addr().String(), transport, requests
}
