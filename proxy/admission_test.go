package proxy_test

import (
	"bufio"
	"bytes"
	"fmt"
	"net"
	"net/http"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/klauspost/compress/zstd"

	"winnow/config"

	. "winnow/internal/testkit/proxytest"
)

func padded(size int) []byte {
	body := Chat{}.Encode(ToolRun(1, 1))
	return append(body, bytes.Repeat([]byte(" "), size-len(body))...)
}

// stall announces a body, waits until winnow reads, and sends only a part.
func stall(t *testing.T, w *Winnow, key string, announced, sent int) {
	t.Helper()
	conn, err := net.Dial("tcp", strings.TrimPrefix(w.URL, "http://"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	fmt.Fprintf(conn, "POST %s HTTP/1.1\r\nHost: winnow\r\nAuthorization: Bearer %s\r\nExpect: 100-continue\r\nContent-Length: %d\r\n\r\n", chatPath, key, announced)
	if _, err := http.ReadResponse(bufio.NewReader(conn), nil); err != nil {
		t.Fatal(err)
	}
	_, _ = conn.Write(make([]byte, sent)) // winnow may have refused already
}

func TestStalledUploadsShutNobodyOut(t *testing.T) {
	for name, tt := range map[string]struct {
		key  func(n int) string
		sent int
	}{
		"nothing sent":            {func(int) string { return Key }, 0},
		"half sent":               {func(int) string { return Key }, 100 << 10},
		"half sent, by many keys": {func(n int) string { return fmt.Sprint("made-up-", n) }, 100 << 10},
	} {
		t.Run(name, func(t *testing.T) {
			w := Start(t, NewUpstream(t, nil), func(c *config.Config) { c.MaxBody, c.MaxInFlight = 4<<20, 4<<20 })
			for n := range 64 {
				stall(t, w, tt.key(n), 4<<20, tt.sent)
			}
			for range 3 {
				if reply := w.Do(http.MethodPost, chatPath, padded(200<<10)); reply.Status != 200 {
					t.Errorf("status %d: %s", reply.Status, reply.Body)
				}
			}
		})
	}
}

func TestOneTenantsOpenRequestsLeaveRoomForAnother(t *testing.T) {
	settled, leave := make(chan struct{}), make(chan struct{})
	upstream := NewUpstream(t, func(r *Request) Reply {
		if r.Header.Get("Authorization") == "Bearer greedy" {
			settled <- struct{}{}
			<-leave
		}
		return Reply{Text: "ok"}
	})
	w := Start(t, upstream, func(c *config.Config) { c.MaxBody, c.MaxInFlight = 2<<20, 2<<20 })
	var group sync.WaitGroup
	defer group.Wait()
	defer close(leave)
	refused := 0
	for range 24 {
		group.Go(func() {
			if w.Do(http.MethodPost, chatPath, padded(100<<10), "Authorization", "Bearer greedy").Status == 503 {
				refused++
				settled <- struct{}{}
			}
		})
		<-settled
	}
	if reply := w.Do(http.MethodPost, chatPath, padded(200<<10)); reply.Status != 200 || refused == 0 {
		t.Errorf("after %d refusals of the first tenant, the second gets %d: %s", refused, reply.Status, reply.Body)
	}
}

func TestAZstdWindowIsCountedOrRefused(t *testing.T) {
	// A frame with a window of 2^bits bytes, and its text in one raw block.
	frame := func(bits byte, text []byte) []byte {
		block := len(text)<<3 | 1
		return append([]byte{0x28, 0xb5, 0x2f, 0xfd, 0, (bits - 10) << 3, byte(block), byte(block >> 8), byte(block >> 16)}, text...)
	}
	body := Chat{}.Encode(ToolRun(1, 1))
	encoder, _ := zstd.NewWriter(nil)
	w := Start(t, &Upstream{URL: lenientUpstream(t)}, nil)
	w.Do(http.MethodPost, chatPath, body)
	for name, tt := range map[string]struct {
		body []byte
		want int
	}{
		"a usual window":     {frame(21, body), 200},
		"past max_body":      {frame(27, body), 413},
		"in a later frame":   {append(encoder.EncodeAll(body, nil), frame(26, []byte(" "))...), 400},
		"a size that is not": {[]byte{0x28, 0xb5, 0x2f, 0xfd, 0xe0, 0, 0, 0, 0, 0, 0, 0, 0x80, 1, 0, 0}, 413},
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		reply := w.Do(http.MethodPost, chatPath, tt.body, "Content-Encoding", "zstd")
		runtime.ReadMemStats(&after)
		if spent := (after.TotalAlloc - before.TotalAlloc) >> 20; reply.Status != tt.want || spent > 32 {
			t.Errorf("%s: %d MiB for status %d, want %d: %s", name, spent, reply.Status, tt.want, reply.Body)
		}
	}
}
