package app_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"winnow/cache"
	"winnow/config"
	"winnow/internal/store"
	"winnow/internal/store/steps"
	"winnow/internal/testkit/provider"
	"winnow/internal/testkit/proxytest"
	"winnow/internal/testkit/storetest"
	"winnow/internal/turn"
)

type shownView struct {
	Rounds  []json.RawMessage
	Recalls []turn.AskedRecall
	Erased  int
}

func operatorGets[T any](t *testing.T, w *proxytest.Winnow, path string) (value T) {
	t.Helper()
	reply := w.Do(http.MethodGet, w.AdminURL+"/api/"+path, nil)
	if err := json.Unmarshal(reply.Body, &value); err != nil || reply.Status != http.StatusOK {
		t.Fatalf("GET %s = %d %.500s (%v)", path, reply.Status, reply.Body, err)
	}
	return value
}

// stepQueries restarts a winnow, so that all is written, and names each step of a conversation.
func stepQueries(t *testing.T, w *proxytest.Winnow, id string) (next *proxytest.Winnow, ref store.Ref, queries []string) {
	t.Helper()
	w.Stop()
	next = proxytest.StartOn(t, w.Store, proxytest.NewUpstream(t, nil), nil)
	listed := operatorGets[struct{ Items []struct{ Tenant string } }](t, next, "conversations?match="+id)
	ref = store.Ref{Tenant: listed.Items[0].Tenant, Conversation: id}
	query := "?" + url.Values{"tenant": {ref.Tenant}, "id": {id}}.Encode()
	for _, step := range operatorGets[struct{ Steps []struct{ ID string } }](t, next, "conversation"+query).Steps {
		queries = append(queries, query+"&step="+step.ID)
	}
	return next, ref, queries
}

func TestEachStepShowsExactlyWhatTheUpstreamGot(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, kept store.Store) {
		for _, dialect := range proxytest.Dialects {
			recalled := false
			upstream := proxytest.NewUpstream(t, func(r *proxytest.Request) proxytest.Reply {
				if r.OffersRecall() && !recalled {
					recalled = true
					return provider.Search(r, "step")
				}
				return proxytest.Reply{Text: "ok", PromptTokens: r.Tokens()}
			})
			w := proxytest.StartOn(t, kept, upstream, proxytest.Budget(3000))
			var sent [][]*proxytest.Request
			for step := range 12 {
				prompt := proxytest.ToolRun(step, 30)
				prompt.Messages[0].Text += fmt.Sprint(" This is request ", step, ".")
				body, header := dialect.Encode(prompt), []string{"X-Winnow-Conversation", dialect.Name()}
				if step%2 == 1 { // clients space their JSON as they like
					body = bytes.ReplaceAll(body, []byte(`},{"`), []byte(`},  {"`))
				}
				if reply := w.Do(http.MethodPost, proxytest.Route(dialect, prompt), body, header...); reply.Status != http.StatusOK {
					t.Fatalf("step %d = %d %s", step, reply.Status, reply.Body)
				}
				sent = append(sent, upstream.Take())
			}

			w, ref, queries := stepQueries(t, w, dialect.Name())
			stored, err := steps.Read(t.Context(), kept, ref)
			if err != nil || len(stored) != len(sent) || len(queries) != len(sent) || !recalled {
				t.Fatalf("%d steps are stored (%v) and %d listed; recalled: %t", len(stored), err, len(queries), recalled)
			}
			for step, query := range queries {
				view := operatorGets[shownView](t, w, "conversation/view"+query)
				if !slices.EqualFunc(view.Rounds, sent[step], func(shown json.RawMessage, got *proxytest.Request) bool {
					return bytes.Equal(shown, bytes.TrimSpace(got.Body))
				}) {
					t.Errorf("%s, step %d shows\n%.600s\nand the upstream got %d rounds from\n%.600s", dialect.Name(), step, view.Rounds, len(sent[step]), sent[step][0].Body)
				}
				if asked := view.Recalls; len(asked) != len(sent[step])-1 || len(asked) > 0 && (!asked[0].Found || !strings.Contains(asked[0].Text, "step")) {
					t.Errorf("%s, step %d has the recalls %+v", dialect.Name(), step, asked)
				}
				envelope, badEnvelope := stored[step].Envelope(t.Context())
				transcript, err := stored[step].Transcript(t.Context())
				if err := errors.Join(badEnvelope, err); err != nil {
					t.Fatal(err)
				}
				asSent := string(envelope) + string(transcript.Messages[0])
				if !strings.Contains(asSent, fmt.Sprint("request ", step, ".")) || !bytes.Contains(envelope, []byte(`"tools"`)) {
					t.Errorf("%s, step %d was sent as %.600s", dialect.Name(), step, asSent)
				}
				if got, want := stored[step].Rounds[len(sent[step])-1].Usage.Input, sent[step][len(sent[step])-1].Tokens(); got != want {
					t.Errorf("%s, step %d has a usage of %d, want %d", dialect.Name(), step, got, want)
				}
			}
			if dialect == (proxytest.Chat{}) {
				if first := operatorGets[struct{ Text string }](t, w, "conversation/message"+queries[0]); !strings.HasSuffix(first.Text, "request 0.") {
					t.Errorf("the first step's system message is shown as %q", first.Text)
				}
			}
		}
	})
}

func TestAFailedStepKeepsTheUpstreamsErrorButNotTheKey(t *testing.T) {
	t.Parallel()
	const key = "sk-very-secret"
	upstream := proxytest.NewUpstream(t, nil)
	w := proxytest.Start(t, upstream, nil)
	header := []string{"Authorization", "Bearer " + key, "X-Winnow-Conversation", "run", "X-Winnow-User", "ann"}
	id := w.Ask(proxytest.Chat{}, proxytest.ToolRun(1, 1), header...).Header.Get("X-Winnow-Conversation")
	upstream.SetModel(proxytest.Script(proxytest.Raw(http.StatusTooManyRequests, "application/json", `{"error":{"message":"`+key+` is over its quota"}}`)))
	w.Post(proxytest.Chat{}, proxytest.ToolRun(2, 1), header...)
	w, ref, _ := stepQueries(t, w, id)
	stored, err := steps.Read(t.Context(), w.Store, ref)
	if err != nil || len(stored) != 2 {
		t.Fatalf("%d steps are stored (%v)", len(stored), err)
	}
	if failed := stored[1]; failed.User != "ann" || failed.Status != http.StatusTooManyRequests || !strings.Contains(failed.Rounds[0].Error, `"xxxxx is over its quota"`) {
		t.Errorf("the failed step is of %q, with the status %d and the rounds %+v", failed.User, failed.Status, failed.Rounds)
	}
}

func TestStepsServedWhileTheStoreWasDownAreStoredLater(t *testing.T) {
	t.Parallel()
	w := proxytest.StartOn(t, unsteady{storetest.File(t)}, proxytest.NewUpstream(t, nil), nil)
	for step := range 3 {
		w.Ask(proxytest.Chat{}, proxytest.ToolRun(step, 1), "X-Winnow-Conversation", "run")
	}
	if _, _, queries := stepQueries(t, w, "run"); len(queries) != 3 {
		t.Errorf("%d of 3 steps are listed", len(queries))
	}
}

// An unsteady store refuses each step that comes with its prompts, and takes it when it is retried.
type unsteady struct{ store.Store }

func (s unsteady) SaveStep(ctx context.Context, ref store.Ref, step store.EncodedStep, notes ...store.Note) error {
	if step.History != nil {
		return store.ErrUnavailable
	}
	return s.Store.SaveStep(ctx, ref, step, notes...)
}

func filesOf(path string) (all []byte) {
	for _, suffix := range []string{"-wal", ""} {
		data, _ := os.ReadFile(path + suffix)
		all = append(all, data...)
	}
	return all
}

func TestStepsKeepNoCopyOfToolsOrViews(t *testing.T) {
	t.Parallel()
	path := storetest.Path(t)
	w := proxytest.StartOn(t, storetest.Open(t, path, cache.Options{NoSync: true}), proxytest.NewUpstream(t, nil), proxytest.Budget(30_000))
	manual, total := proxytest.Output(1000, 600), 0
	for step := range 40 {
		prompt := proxytest.ToolRun(step, 60)
		prompt.Extra = fmt.Sprintf(`"x_manual":%q`, fmt.Sprint("As of request ", step, ": ", manual))
		total += len(proxytest.Chat{}.Encode(prompt))
		w.Ask(proxytest.Chat{}, prompt)
	}
	w.Stop()
	if err := w.Store.Close(); err != nil {
		t.Fatal(err)
	}
	if size := len(filesOf(path)); size > total/5 {
		t.Errorf("requests of %d bytes in all take %d", total, size)
	}
}

func TestErasedRulesAndFactsAreHolesInEarlierViews(t *testing.T) {
	t.Parallel()
	const rule, fact = `Sign each \"answer\" as Quillon.`, "Marguerite keeps bees in Tromsø."
	for _, dialect := range proxytest.Dialects {
		path, upstream := storetest.Path(t), proxytest.NewUpstream(t, nil)
		w := proxytest.StartOn(t, storetest.Open(t, path, cache.Options{NoSync: true}), upstream, withPatientFacts)
		editWorkspace(t, w, "PUT home", `{"facts":true}`)
		editWorkspace(t, w, "POST home/rules", `{"key":"sign","category":"output","status":"confirmed","text":"`+rule+`"}`)
		editWorkspace(t, w, "POST home/facts", `{"facts":[{"text":"`+fact+`"}]}`)
		prompt := proxytest.Prompt{Messages: proxytest.Head()}
		prompt.Messages[1].Text = "Who keeps bees?"
		w.Ask(dialect, prompt, "X-Winnow-Workspace", "home", "X-Winnow-Conversation", "bees")
		got := upstream.Take()[0].Body
		if !bytes.Contains(got, []byte(rule)) || !bytes.Contains(got, []byte(fact)) {
			t.Fatalf("the upstream got %s", got)
		}
		w, ref, queries := stepQueries(t, w, "bees")
		if view := operatorGets[shownView](t, w, "conversation/view"+queries[0]); !bytes.Equal(view.Rounds[0], bytes.TrimSpace(got)) || view.Erased != 0 {
			t.Errorf("%s: the view is %s, want %s", dialect.Name(), view.Rounds[0], got)
		}

		editWorkspace(t, w, "DELETE home", "")
		view := operatorGets[shownView](t, w, "conversation/view"+queries[0])
		if shown := string(view.Rounds[0]); view.Erased != 2 || strings.Count(shown, "[erased") != 2 || !strings.Contains(shown, "Who keeps bees?") {
			t.Errorf("%s: after the deletion, the view is %s", dialect.Name(), shown)
		}
		// The file may hold a step's pieces compressed, so they are searched apart.
		stored, err := w.Store.Steps(t.Context(), ref)
		if err != nil {
			t.Fatal(err)
		}
		pieces, err := stored[0].Pieces(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		for _, word := range []string{"Quillon", "Marguerite"} {
			if bytes.Contains(append(filesOf(path), bytes.Join(pieces, nil)...), []byte(word)) {
				t.Errorf("%s: %s is still in the store", dialect.Name(), word)
			}
		}
	}
}

func withPatientFacts(c *config.Config) { c.Memory.Deadline = time.Minute }
