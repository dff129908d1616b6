package proxy_test

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"winnow/config"
	"winnow/internal/testkit/storetest"

	. "winnow/internal/testkit/proxytest"
)

var callsATool = Script(Reply{Calls: []Call{{ID: "next", Name: "read", Arguments: "{}"}}})

// cachedRun is a streamed run that asks for a five-minute cache.
func cachedRun(steps int) Prompt {
	run := ToolRun(steps, 10)
	run.Model, run.Cache, run.Stream = "claude-opus-5-6", "5m", true
	return run
}

func pingsIn(requests []*Request) int {
	return len(slices.DeleteFunc(requests, func(r *Request) bool { return !r.IsPing() }))
}

func TestPingsKeepTheCacheThroughALongToolCall(t *testing.T) {
	for _, dialect := range append([]Dialect{Messages{}, Responses{}}, Clouds...) {
		if strings.Contains(strings.ToLower(dialect.Name()), "gemini") {
			continue // no ping is documented
		}
		upstream := NewUpstream(t, callsATool)
		upstream.Cache.TTL = 5 * time.Minute
		w := Start(t, upstream, func(c *config.Config) { c.CacheTTL = 5 * time.Minute })
		run := cachedRun(10)
		if dialect == (Responses{}) {
			run.Model, run.Cache = "gpt-6.1-sol", ""
		}
		w.Ask(dialect, run)
		first := upstream.Take()[0]
		upstream.Pause(12 * time.Minute)
		pings := upstream.Take()
		for _, ping := range pings {
			if !ping.IsPing() || ping.Cached.Write > 0 || ping.Cached.Read != first.Cached.Write || ping.Header.Get("Authorization") != first.Header.Get("Authorization") {
				t.Errorf("%s: a ping used the cache as %+v, after a request that wrote %d", dialect.Name(), ping.Cached, first.Cached.Write)
			}
		}
		w.Ask(dialect, run.With(ToolStep(11, 10)...))
		if read := upstream.Last().Cached.Read; len(pings) != 2 || read != first.Cached.Write {
			t.Errorf("%s: after %d pings the next step read %d of %d tokens", dialect.Name(), len(pings), read, first.Cached.Write)
		}
		if upstream.Pause(10 * time.Hour); pingsIn(upstream.Take()) != 4 {
			t.Errorf("%s: the pings do not end after four", dialect.Name())
		}
	}
}

func TestPingsAreWinnowsOwnCost(t *testing.T) {
	upstream := NewUpstream(t, callsATool)
	w := Start(t, upstream, nil)
	w.Ask(Messages{}, cachedRun(10), conversationHeader, "c")
	prompt := float64(upstream.Last().Cached.Write)
	upstream.Pause(12 * time.Minute)
	w.Ask(Messages{}, cachedRun(11), conversationHeader, "c")
	w.Stop()

	var spent, saved float64
	for line := range strings.Lines(w.Log()) {
		var logged struct {
			Msg    string
			Cost   float64
			Saving float64 `json:"estimated_saving"`
		}
		if err := json.Unmarshal([]byte(line), &logged); err != nil {
			t.Fatal(err)
		}
		if saved += logged.Saving; logged.Msg == "ping" {
			spent += logged.Cost
		}
	}
	// A read costs $0.20 for a million tokens, and a write $5.
	wantSpent, wantSaved := 2*0.2*prompt/1e6, (5-0.2-2*0.2)*prompt/1e6
	// A few tokens of framing are never cached.
	if spent < wantSpent || spent > 1.1*wantSpent || saved < 0.97*wantSaved || saved > 1.03*wantSaved {
		t.Errorf("the pings cost $%f and saved $%f, want $%f and $%f", spent, saved, wantSpent, wantSaved)
	}
}

func TestWhereThereAreNoPings(t *testing.T) {
	keepWarm := func(length time.Duration) func(*config.Config) {
		return func(c *config.Config) { c.KeepWarm = &length }
	}
	claude := []string{"X-Claude-Code-Session-Id", "s"}
	for _, tt := range []struct {
		name     string
		settings func(*config.Config)
		model    Model
		header   []string
		extra    string
		then     func(w *Winnow)
		want     int
	}{
		{name: "calls are unanswered", model: callsATool, want: 4},
		{name: "the answer was final"},
		{name: "keep_warm overrules that", settings: keepWarm(30 * time.Minute), want: 6},
		{name: "keep_warm is 0", settings: keepWarm(0), model: callsATool},
		{name: "observe mode", settings: func(c *config.Config) { c.Observe = true }, model: callsATool},
		{name: "policy full", model: callsATool, header: []string{"X-Winnow-Policy", "full"}},
		{name: "a subscription", model: callsATool, header: []string{"Authorization", "Bearer sk-ant-oat01-x"}},
		{name: "a finished subagent", settings: keepWarm(time.Hour), header: append(claude, "X-Claude-Code-Agent-Id", "a")},
		{name: "a side request", model: callsATool, header: append(claude, "X-Claude-Code-Request-Class", "auxiliary")},
		{name: "pi", model: callsATool, header: []string{"User-Agent", "pi/1.11.0 (linux)"}},
		{name: "the client pings", model: callsATool, extra: `"max_tokens":1`},
		{name: "the provider runs tools", model: callsATool, extra: `"mcp_servers":[{"type":"url","name":"x","url":"https://example.com"}]`},
		{name: "a forced call", model: callsATool, extra: `"tool_choice":{"type":"any"}`},
		{name: "a deletion", model: callsATool, header: claude, then: func(w *Winnow) { w.Do(http.MethodDelete, "/winnow/conversations/s", nil) }},
		{name: "a shutdown", model: callsATool, then: func(w *Winnow) { w.Stop() }},
	} {
		upstream := NewUpstream(t, tt.model)
		w, run := Start(t, upstream, tt.settings), cachedRun(10)
		run.Extra = tt.extra
		w.Ask(Messages{}, run, tt.header...)
		if tt.then != nil {
			tt.then(w)
		}
		upstream.Pause(10 * time.Hour)
		if got := pingsIn(upstream.Take()); got != tt.want {
			t.Errorf("%s: %d pings, want %d", tt.name, got, tt.want)
		}
		w.Stop()
	}
}

func TestUnderRunAFinalAnswerIsPingedOnceTheConversationHasPaused(t *testing.T) {
	upstream := NewUpstream(t, nil)
	w := StartAsRun(t, upstream, nil)
	for steps, want := range []int{0, 4} {
		w.Ask(Messages{}, cachedRun(30+steps))
		if upstream.Pause(time.Hour); pingsIn(upstream.Take()) != want {
			t.Errorf("pause %d does not have %d pings", steps+1, want)
		}
	}
}

func TestOnlyTheReplicaThatServedLastPings(t *testing.T) {
	upstream, kept := NewUpstream(t, callsATool), storetest.File(t)
	small := func(c *config.Config) { c.Keep = 2000 }
	first, second := StartOn(t, kept, upstream, small), StartOn(t, kept, upstream, small)
	first.Ask(Messages{}, cachedRun(25), conversationHeader, "c")
	second.Ask(Messages{}, cachedRun(26), conversationHeader, "c")
	if upstream.Pause(6 * time.Minute); pingsIn(upstream.Take()) != 1 {
		t.Error("there is not one ping")
	}
	if why := first.Ask(Messages{}, cachedRun(27), conversationHeader, "c").Header.Get("X-Winnow-Compacted"); why != "" {
		t.Errorf("the other replica compacted a warm cache, for the reason %s", why)
	}
	second.Do(http.MethodDelete, "/winnow/conversations/c", nil)
	if upstream.Pause(time.Hour); pingsIn(upstream.Take()) != 0 {
		t.Error("a conversation that another replica has deleted is pinged")
	}
}

func TestAnOutageEndsPingsOnlyForThatPause(t *testing.T) {
	for name, outage := range map[string]Reply{
		"overloaded":   Raw(529, "application/json", `{}`),
		"rate limited": Raw(http.StatusTooManyRequests, "application/json", `{}`),
		"no reply":     {Handler: func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }},
	} {
		upstream := NewUpstream(t, callsATool)
		upstream.Pong = func(*Request) Reply { return outage }
		w := Start(t, upstream, nil)
		for i := range 2 {
			w.Ask(Messages{}, cachedRun(10+i))
			// A request that gets no reply on a reused connection may be sent a second time.
			upstream.Pause(time.Hour)
			if pings := pingsIn(upstream.Take()); pings < 1 || pings > 2 {
				t.Errorf("%s: request %d is followed by %d pings", name, i+1, pings)
			}
		}
	}
}

func TestAPingThatGoesWrongEndsThemForThatTenantAndModel(t *testing.T) {
	usage := func(members string) Reply {
		return Raw(http.StatusOK, "application/json", `{"type":"message","content":[],"usage":{"input_tokens":1,`+members+`}}`)
	}
	for name, wrong := range map[string]Reply{
		"refused":     Raw(http.StatusBadRequest, "application/json", `{"error":{"message":"max_tokens must be at least 1"}}`),
		"a write":     usage(`"cache_read_input_tokens":9,"cache_creation_input_tokens":3000`),
		"with output": usage(`"cache_read_input_tokens":3000,"output_tokens":40`),
	} {
		upstream := NewUpstream(t, callsATool)
		upstream.Pong = func(*Request) Reply { return wrong }
		w := Start(t, upstream, nil)
		for i, tt := range []struct {
			key  string
			want int
		}{{"a", 1}, {"a", 0}, {"b", 1}} {
			w.Ask(Messages{}, cachedRun(10+i), "X-Winnow-Key", tt.key)
			if upstream.Pause(time.Hour); pingsIn(upstream.Take()) != tt.want {
				t.Errorf("%s: request %d is not followed by %d pings", name, i+1, tt.want)
			}
		}
	}
}
