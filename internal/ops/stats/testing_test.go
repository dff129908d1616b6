package stats

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/go-chi/chi/v5"

	"winnow/config"
	"winnow/internal/history"
	"winnow/internal/store"
	"winnow/internal/store/steps"
	"winnow/internal/turn"
	"winnow/internal/web/apierror"
	"winnow/internal/web/caller"
)

func message(role history.Role, text string, tokens int, calls ...history.Call) *history.Message {
	raw, _ := json.Marshal(map[string]string{"role": role.String(), "content": text})
	m := &history.Message{Raw: raw, Role: role, Content: history.Plain(text), Tokens: tokens, Calls: calls}
	m.Seal()
	return m
}

// opening is 1,000 tokens.
func opening(task string) []*history.Message {
	return []*history.Message{message(history.Operator, "You are an agent.", 900), message(history.User, task, 100)}
}

// units numbers its units from first. Each is 1,000 tokens.
func units(first, count int) []*history.Message {
	var messages []*history.Message
	for i := first; i < first+count; i++ {
		messages = append(messages, message(history.Model, fmt.Sprint("action ", i), 50), message(history.User, fmt.Sprint("result ", i), 950))
	}
	return messages
}

func historyOf(parts ...[]*history.Message) *history.History {
	var messages []*history.Message
	for _, part := range parts {
		messages = append(messages, part...)
	}
	return history.New(messages, 0, nil)
}

func run(length int) *history.History { return historyOf(opening("task"), units(0, length)) }

// untouched is a request that was forwarded whole, and cost input+40 millionths.
func untouched(conversation string, h *history.History) *turn.Record {
	return &turn.Record{
		Start: time.Now(), Caller: caller.Caller{Tenant: "tenant"}, Conversation: conversation, Format: "chat",
		Status: 200, Policy: "mask", Budget: 8000, History: h, TokensIn: h.Tokens(), TokensSent: h.Tokens(),
		Rounds: []turn.Round{{Sent: h.Tokens(), Status: 200, Usage: turn.Usage{Reported: true, Input: h.Tokens(), Output: 10}}},
	}
}

func inArm(arm string, record *turn.Record) *turn.Record {
	record.Arm = arm
	return record
}

func experimenting(name string) config.Config {
	c := config.Default()
	c.Experiment = config.Experiment{Name: name, Arms: []config.Arm{{Name: "control", Weight: 1}, {Name: "trimmed", Weight: 1}}}
	return c
}

func newRecorder(s store.Store) *Recorder { return New(experimenting("first"), s, quiet) }

var quiet = slog.New(slog.DiscardHandler)

func flush(t *testing.T, recorders ...*Recorder) {
	t.Helper()
	for _, r := range recorders {
		if err := r.Flush(t.Context()); err != nil {
			t.Fatal(err)
		}
	}
}

// finish counts a request and stores its record, as the proxy would.
func finish(t testing.TB, r *Recorder, record *turn.Record) {
	r.Observe(record)
	step := steps.Encode(record, nil)
	if r.store.SaveStep(t.Context(), record.Ref(), step) != nil {
		r.Retry(record, step)
	}
}

func totals(t *testing.T, r *Recorder) *Figures {
	t.Helper()
	return &r.summary(t.Context(), periods["day"], time.Now()).Live.Figures
}

func expect(t *testing.T, got *Figures, want map[Figure]int64) {
	t.Helper()
	for figure, value := range want {
		if got[figure] != value {
			t.Errorf("%s = %d, want %d", figure, got[figure], value)
		}
	}
}

// call sends a request to the admin routes or, under the client "me", to the callers'.
func call(r *Recorder, method, path, body string) *httptest.ResponseRecorder {
	router := chi.NewRouter()
	router.Route("/api", func(api chi.Router) {
		r.AdminRoutes(api)
		r.ViewRoute(nil)(api)
	})
	router.With(caller.Identify([]config.Client{{Name: "me", Keys: []string{"key"}}}, func(w http.ResponseWriter, _ *http.Request, err error) { apierror.Write(w, err) })).Route("/winnow", r.CallerRoutes)
	request := httptest.NewRequest(method, path, strings.NewReader(body))
	request.Header.Set("Authorization", "Bearer key")
	w := httptest.NewRecorder()
	router.ServeHTTP(w, request)
	return w
}

func get[T any](t *testing.T, r *Recorder, path string) T {
	t.Helper()
	var value T
	w := call(r, "GET", path, "")
	if err := json.Unmarshal(w.Body.Bytes(), &value); err != nil || w.Code != http.StatusOK {
		t.Fatalf("GET %s = %d %s (%v)", path, w.Code, w.Body, err)
	}
	return value
}

func ref(conversation string) store.Ref {
	return store.Ref{Tenant: "tenant", Conversation: conversation}
}
