package provider

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"sync/atomic"
	"time"
)

// A Reply is what a scripted model says.
type Reply struct {
	Text, Reasoning  string
	Calls            []Call
	PromptTokens     int // reported, with Cached, in place of the upstream's counts
	Cached           Cached
	OutputTokens     int    // 7 if zero
	Model, Signature string // the upstream sets them
	// Handler, if set, writes the whole reply itself.
	Handler http.HandlerFunc
}

func (r Reply) message() Message {
	return Message{Role: "assistant", Text: r.Text, Reasoning: r.Reasoning, Signature: r.Signature, Calls: r.Calls}
}

func (r Reply) model() []byte { return encode(cmp.Or(r.Model, "scripted")) }

func (r Reply) outputTokens() int { return cmp.Or(r.OutputTokens, 7) }

// Raw returns a reply of exactly these bytes.
func Raw(status int, contentType, body string) Reply {
	return Reply{Handler: func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", contentType)
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}}
}

// A Model answers a request. It may be called concurrently.
type Model func(*Request) Reply

// UncheckedHeader, on a request, lets a client send what a provider would refuse.
const UncheckedHeader = "X-Test-Unchecked"

// An Upstream is a provider. It answers 400 to what a real one would refuse.
type Upstream struct {
	Model Model
	// Observe, if set, gets each request before the model does, refused ones too.
	Observe func(*Request)

	Pong  Model // answers pings with a Handler; nil answers as the providers document
	Cache Cache

	served atomic.Int64
}

func (u *Upstream) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.UserAgent() == "winnow-window-probe" { // this is no local server
		http.NotFound(w, r)
		return
	}
	body, err := io.ReadAll(r.Body)
	if err != nil {
		panic(http.ErrAbortHandler) // the sender was killed or gave up, so there is no request to check
	}
	request := &Request{Method: r.Method, URI: r.RequestURI, Header: r.Header, Body: body}
	for _, dialect := range slices.Concat(Spoken, Clouds) {
		if readRoute(dialect, r.URL.Path, &request.Prompt) {
			request.Dialect = dialect
			request.Refusal = check(request)
		}
	}
	request.Refusal = cmp.Or(checkSignature(r, request.Body), request.Refusal)
	if request.Refusal == nil {
		request.Cached = u.Cache.use(request)
	}
	id := fmt.Sprint("reply-", u.served.Add(1))
	if u.Observe != nil {
		u.Observe(request)
	}
	u.reply(request, id).Handler(w, r)
}

func check(request *Request) error {
	err := request.Dialect.decode(request)
	switch {
	case request.Header.Get(UncheckedHeader) != "":
		return nil
	case err != nil:
		return err
	}
	return request.Check()
}

func (u *Upstream) reply(request *Request, id string) Reply {
	if errors.Is(request.Refusal, ErrSignature) {
		return Raw(http.StatusForbidden, "application/json", fmt.Sprintf(`{"message":%q}`, ErrSignature))
	}
	if request.Refusal != nil && IsGemini(request.Dialect) {
		body := fmt.Sprintf(`{"error":{"code":400,"message":%s,"status":"INVALID_ARGUMENT"}}`, encode(request.Refusal.Error()))
		return Raw(http.StatusBadRequest, "application/json", body)
	}
	if request.Refusal != nil {
		body := fmt.Sprintf(`{"type":"error","error":{"type":"invalid_request_error","message":%s}}`, encode(request.Refusal.Error()))
		return Raw(http.StatusBadRequest, "application/json", body)
	}
	if request.IsPing() && u.Pong != nil {
		return u.Pong(request)
	} else if request.IsPing() {
		return pong(request)
	}
	reply, contentType := u.Model(request), "application/json"
	if reply.Handler != nil {
		return reply
	}
	if request.Stream {
		contentType = StreamType(request.Dialect)
	}
	if reply.PromptTokens == 0 {
		reply.PromptTokens, reply.Cached = request.Tokens(), request.Cached
	}
	reply.Model, reply.Signature = request.Model, cmp.Or(reply.Signature, request.Sign(reply.Reasoning))
	if request.signsThoughts() && len(reply.Calls) > 0 {
		reply.Calls = slices.Clone(reply.Calls)
		reply.Calls[0].Signature = reply.Signature
	}
	return Raw(http.StatusOK, contentType, string(cmp.Or[Dialect](request.Dialect, Chat{}).Render(reply, id, request.Stream)))
}

// Serve runs a handler on a free port of loopback. The URL has no path.
func Serve(handler http.Handler) (url string, stop func(), err error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", nil, fmt.Errorf("starting the scripted upstream: %w", err)
	}
	server := &http.Server{Handler: handler, ReadHeaderTimeout: time.Minute}
	go func() { _ = server.Serve(listener) }() // a failure shows as winnow's 502
	return "http://" + listener.Addr().String(), func() { _ = server.Close() }, nil
}
