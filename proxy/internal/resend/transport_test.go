package resend

import (
	"bufio"
	"context"
	"io"
	"net"
	"net/http"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// serve hands each connection to a function. Its next reads a whole request,
// which it counts, and answers it if told to.
func serve(t *testing.T, handle func(c *net.TCPConn, next func(answer bool))) (url string, read *atomic.Int64) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	read = new(atomic.Int64)
	go func() {
		for {
			c, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				defer c.Close()
				reader := bufio.NewReader(c)
				handle(c.(*net.TCPConn), func(answer bool) {
					request, err := http.ReadRequest(reader)
					if err != nil {
						return
					}
					if _, err := io.Copy(io.Discard, request.Body); err != nil {
						return
					}
					read.Add(1)
					if answer {
						io.WriteString(c, "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok")
					}
				})
			}()
		}
	}()
	return "http://" + listener.Addr().String(), read
}

func newTransport(t *testing.T, dial func(context.Context, string, string) (net.Conn, error)) *Transport {
	transport := New(&http.Transport{DialContext: dial, MaxIdleConnsPerHost: 64})
	t.Cleanup(transport.CloseIdleConnections)
	return transport
}

func post(transport *Transport, url string, body io.Reader, header http.Header) error {
	request, _ := http.NewRequestWithContext(context.Background(), http.MethodPost, url, body)
	request.Header, request.ContentLength = header, int64(len(text))
	reply, err := transport.RoundTrip(request)
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	_, err = io.ReadAll(reply.Body)
	return err
}

var text = strings.Repeat("a request ", 2000)

func TestAServerThatClosesAfterEachReplyGetsEachRequestOnce(t *testing.T) {
	for name, body := range map[string]func() io.Reader{
		"a body in memory": func() io.Reader { return strings.NewReader(text) },
		"a streamed body":  func() io.Reader { return io.MultiReader(strings.NewReader(text)) },
	} {
		t.Run(name, func(t *testing.T) {
			url, read := serve(t, func(_ *net.TCPConn, next func(bool)) {
				next(true)
				time.Sleep(time.Millisecond)
			})
			transport := newTransport(t, (&net.Dialer{}).DialContext)
			transport.rest = time.Hour // a busy machine may delay the close
			var group sync.WaitGroup
			for range 8 {
				group.Go(func() {
					for range 25 {
						if err := post(transport, url, body(), http.Header{}); err != nil {
							t.Error(err)
						}
					}
				})
			}
			group.Wait()
			if read.Load() != 200 {
				t.Errorf("the server read %d requests, want 200", read.Load())
			}
		})
	}
}

func TestARequestThatWasReadIsNotSentAgain(t *testing.T) {
	for _, reset := range []bool{false, true} {
		for _, header := range []http.Header{{}, {"Idempotency-Key": {"k"}}} {
			url, read := serve(t, func(c *net.TCPConn, next func(bool)) {
				next(true)
				next(false)
				if reset {
					_ = c.SetLinger(0)
				}
			})
			transport := newTransport(t, (&net.Dialer{}).DialContext)
			transport.rest = 0
			sent := int64(0)
			for err := error(nil); err == nil && sent < 50; sent++ { // until a connection is reused
				err = post(transport, url, strings.NewReader(text), header)
			}
			if sent == 50 || read.Load() != sent {
				t.Errorf("reset %t, header %v: %d requests were read as %d", reset, header, sent, read.Load())
			}
		}
	}
}

// A lateWriter lets the server's close overtake its second request, and hides
// that close until the request is out, as a long wire does.
type lateWriter struct {
	*net.TCPConn
	writes          int
	wanted, written chan struct{}
	serverClosed    chan struct{}
}

func (c *lateWriter) Write(data []byte) (int, error) {
	c.writes++
	if c.writes == 2 {
		close(c.wanted)
		<-c.serverClosed
		defer close(c.written)
	}
	return c.TCPConn.Write(data)
}

func (c *lateWriter) Read(buffer []byte) (int, error) {
	n, err := c.TCPConn.Read(buffer)
	if err != nil {
		close(c.serverClosed)
		<-c.written
	}
	return n, err
}

func TestARequestThatCrossesAnIdleCloseIsSentAgain(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux tells what the server has acknowledged")
	}
	late := &lateWriter{wanted: make(chan struct{}), written: make(chan struct{}), serverClosed: make(chan struct{})}
	url, read := serve(t, func(_ *net.TCPConn, next func(bool)) {
		next(true)
		<-late.wanted
	})
	transport := newTransport(t, func(ctx context.Context, network, address string) (net.Conn, error) {
		dialed, err := (&net.Dialer{}).DialContext(ctx, network, address)
		if err != nil || late.TCPConn != nil {
			return dialed, err
		}
		late.TCPConn = dialed.(*net.TCPConn)
		return late, nil
	})
	transport.rest, transport.WriteBufferSize = 0, 2*len(text)
	for range 2 {
		if err := post(transport, url, strings.NewReader(text), http.Header{}); err != nil {
			t.Error(err)
		}
	}
	if read.Load() != 2 {
		t.Errorf("the server read %d requests, want 2", read.Load())
	}
}
