package proxy_test

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"net/http"
	"runtime/pprof"
	"strings"
	"testing"
	"time"

	. "winnow/internal/testkit/proxytest"
)

// busyGoroutines returns the stacks that serve a request or hold a connection
// to a server. No other test runs meanwhile: parallel ones wait for their parent.
func busyGoroutines() string {
	var dump bytes.Buffer
	_ = pprof.Lookup("goroutine").WriteTo(&dump, 1)
	var busy []string
	for stack := range strings.SplitSeq(dump.String(), "\n\n") {
		if strings.Contains(stack, "winnow/proxy.") || strings.Contains(stack, "persistConn") {
			busy = append(busy, stack)
		}
	}
	return strings.Join(busy, "\n\n")
}

func TestFaultsLeaveNothingRunning(t *testing.T) {
	endless := Reply{Handler: func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		for err := error(nil); err == nil; {
			_, err = io.WriteString(w, "data: "+delta(`"content":"Hey!`+strings.Repeat(".", 8000)+`"`)+"\n\n")
		}
	}}
	upstream := NewUpstream(t, nil)
	w := Start(t, upstream, Budget(3000))
	for _, steps := range []int{1, 20} {
		for _, reply := range []Reply{
			Raw(429, "application/json", `{"error":{}}`), Raw(200, "text/html", "<html>"), Raw(503, "text/html", "<html>"),
			pausing(Chat{}, Reply{Text: "Hey! More."}, "Hey!", func(*http.Request) { panic(http.ErrAbortHandler) }),
		} {
			upstream.SetModel(Script(reply))
			if got := w.Post(Chat{}, streamed(ToolRun(steps, 30))); string(got.Body) != "<html>" && !bytes.Contains(got.Body, []byte(`"error"`)) {
				t.Errorf("%d steps: status %d, %s", steps, got.Status, got.Body)
			}
		}
		// A client that stops reading, so that every buffer fills, and then leaves.
		upstream.SetModel(Script(endless))
		ctx, hangUp := context.WithCancel(t.Context())
		reply := w.Open(ctx, http.MethodPost, chatPath, Chat{}.Encode(streamed(ToolRun(steps, 30))))
		readUntil(t, bufio.NewReader(reply.Body), "Hey!")
		time.Sleep(100 * time.Millisecond)
		hangUp()
		_ = reply.Body.Close()
	}
	w.Stop()
	for tries := 0; busyGoroutines() != ""; tries++ {
		if time.Sleep(20 * time.Millisecond); tries == 1000 {
			t.Fatalf("still running:\n%s", busyGoroutines())
		}
	}
}
