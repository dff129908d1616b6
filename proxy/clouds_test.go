package proxy_test

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"winnow/config"
	"winnow/internal/testkit/provider"
	. "winnow/internal/testkit/proxytest"
	"winnow/internal/testkit/testenv"
)

const framesType = "application/vnd.amazon.eventstream"

// TestMain gives AWS's SDK made-up credentials, and no other place to look for any.
func TestMain(m *testing.M) {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") {
			_ = os.Unsetenv(name)
		}
	}
	for name, value := range map[string]string{
		"AWS_EC2_METADATA_DISABLED": "true", "AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull,
		"AWS_ACCESS_KEY_ID": provider.AWSKeyID, "AWS_SECRET_ACCESS_KEY": provider.AWSSecret, "AWS_REGION": "eu-west-1",
	} {
		_ = os.Setenv(name, value)
	}
	m.Run()
}

func signing(c *config.Config) {
	c.SignAWS, c.Clients = true, []config.Client{{Name: "ada", Keys: []string{Key}}}
}

func signingAt(budget int) func(*config.Config) {
	return func(c *config.Config) { c.Budget = budget; signing(c) }
}

func withModel(prompt Prompt, model string) Prompt {
	prompt.Model = model
	return prompt
}

// A logged is the line in the log about one request.
type logged struct {
	Unpriced                int64 `json:"unpriced_calls"`
	Model, Unmanaged, Fault string
	Cost                    float64
}

func requestsIn(t *testing.T, w *Winnow) (requests []logged) {
	t.Helper()
	w.Stop()
	for line := range strings.Lines(w.Log()) {
		var request logged
		if err := json.Unmarshal([]byte(line), &request); err != nil {
			t.Fatal(err)
		}
		if strings.Contains(line, `"msg":"request"`) {
			requests = append(requests, request)
		}
	}
	return requests
}

func TestCloudRoutesReachTheUpstreamAsTheyAreSpelt(t *testing.T) {
	t.Parallel()
	const profile = "arn:aws:bedrock:us-east-1:1:application-inference-profile/a1"
	for _, tt := range []struct {
		dialect           Dialect
		base, model, want string
	}{
		{Vertex{}, "/v1", "claude-haiku-4-5@20251001", "/v1/projects/p/locations/global/publishers/anthropic/models/claude-haiku-4-5@20251001:streamRawPredict"},
		{Bedrock{}, "", "us.anthropic.claude-haiku-4-5-20251001-v1:0", "/model/us.anthropic.claude-haiku-4-5-20251001-v1:0/invoke-with-response-stream"},
		{Bedrock{}, "/gateway", profile, "/gateway/model/arn:aws:bedrock:us-east-1:1:application-inference-profile%2Fa1/invoke-with-response-stream"},
		{Messages{}, "/anthropic/v1", "my-deployment", "/anthropic/v1/messages"},
	} {
		upstream := NewUpstream(t, Seeker("step 2 line 3"))
		w := Start(t, upstream, func(c *config.Config) {
			c.Upstream, c.Budget = strings.TrimSuffix(upstream.URL, "/v1")+tt.base, 3000
			signing(c) // the upstream verifies the signature of each round
		})
		answer := w.Ask(tt.dialect, withModel(streamed(ToolRun(20, 30)), tt.model))
		if !strings.Contains(answer.Text, "step 2 line 3") || answer.Report.Rounds == 0 || requestsIn(t, w)[0].Model != tt.model {
			t.Errorf("%s: %q after %d hidden rounds; the log says %s", tt.model, answer.Text, answer.Report.Rounds, w.Log())
		}
		for _, sent := range upstream.Take() {
			if sent.URI != tt.want || !strings.Contains(sent.Header.Get("Authorization"), "/eu-west-1/bedrock/aws4_request") || strings.Contains(fmt.Sprint(sent.Header), Key) {
				t.Errorf("%s: the upstream got %s with %v", tt.model, sent.URI, sent.Header)
			}
		}
	}
}

func TestUntouchedCloudStreamsKeepEveryByte(t *testing.T) {
	t.Parallel()
	for _, dialect := range Clouds {
		stream := dialect.Render(Reply{Text: "Hello", Reasoning: "Hm."}, "r", true)
		upstream := NewUpstream(t, Script(Raw(200, provider.StreamType(dialect), string(stream))))
		prompt := streamed(ToolRun(2, 5))
		if reply := Start(t, upstream, nil).Post(dialect, prompt); !bytes.Equal(reply.Body, stream) || !bytes.Equal(upstream.Last().Body, dialect.Encode(prompt)) {
			t.Errorf("%s: the client got %q", dialect.Name(), reply.Body)
		}
	}
}

func TestCloudStreamThatGoesWrongEndsWithItsCause(t *testing.T) {
	t.Parallel()
	frames := Bedrock{}.Render(Reply{Text: "Hey! More."}, "r", true)
	next := provider.ChunkFrame(`{"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":" Mor"}}`)
	begun, _, _ := strings.Cut(string(frames), string(next))
	flipped := func(at int) string { return string(next[:at]) + string([]byte{^next[at]}) + string(next[at+1:]) }
	events := string(Vertex{}.Render(Reply{Text: "Hey! More."}, "r", true))
	torn, _, _ := strings.Cut(events, " Mor")

	upstream := NewUpstream(t, nil)
	w := Start(t, upstream, Budget(3000))
	for _, tt := range []struct {
		dialect      Dialect
		stream, want string
	}{
		{Bedrock{}, begun, "ended before its last event"},
		{Bedrock{}, begun + string(next[:40]), "ended inside a frame"},
		{Bedrock{}, begun + flipped(1), "does not fit its checksum"},
		{Bedrock{}, begun + flipped(len(next)-9), "checksum mismatch"},
		{Bedrock{}, begun + string(provider.Frame(`{"bytes":"%"}`, ":event-type", "chunk", ":message-type", "event")), "base64"},
		{Bedrock{}, begun + string(provider.ExceptionFrame("throttlingException", "Slow down.")), "throttlingException: Slow down."},
		{Vertex{}, torn, "ended inside an event"},
		{Vertex{}, torn[:strings.LastIndex(torn, "event:")], "ended before its last event"},
	} {
		upstream.SetModel(Script(Raw(200, provider.StreamType(tt.dialect), tt.stream)))
		for _, steps := range []int{1, 20} { // untouched, and watched for recalls
			answer, err := tt.dialect.Assemble(w.Post(tt.dialect, streamed(ToolRun(steps, 30))).Body, true)
			if failure, ok := errors.AsType[*APIError](err); !ok || !strings.Contains(failure.Error(), tt.want) {
				t.Errorf("%s, %d steps: got %q and %v, want an error with %q", tt.dialect.Name(), steps, answer.Text, err, tt.want)
			}
		}
	}
}

func TestBedrockRefusalOfSizeIsMended(t *testing.T) {
	t.Parallel()
	const tooLong = "Input is too long for requested model."
	opening := provider.ChunkFrame(`{"type":"message_start","message":{"id":"r","role":"assistant","content":[]}}`)
	for _, refusal := range []Reply{
		Raw(400, "application/json", `{"message":"`+tooLong+`"}`),
		Raw(200, framesType, string(opening)+string(provider.ExceptionFrame("validationException", tooLong))),
	} {
		upstream := NewUpstream(t, Script(refusal, Reply{Text: "ok"}))
		answer := Start(t, upstream, Budget(64000)).Ask(Bedrock{}, streamed(ToolRun(20, 30)))
		if sent := upstream.Take(); answer.Text != "ok" || len(sent) != 2 || sent[1].Tokens() >= sent[0].Tokens() {
			t.Errorf("%q after %d rounds", answer.Text, len(sent))
		}
	}
}

func TestPingsCoverASilentRoundOnBedrock(t *testing.T) {
	t.Parallel()
	seen := make(chan struct{})
	upstream := NewUpstream(t, asking(func(r *Request) Reply { return Search(r, "step 2") }, Reply{Handler: func(w http.ResponseWriter, _ *http.Request) {
		<-seen
		w.WriteHeader(http.StatusTooManyRequests)
		_, _ = io.WriteString(w, `{"message":"Slow down."}`)
	}}))
	prompt := streamed(ToolRun(20, 30))
	reply := Start(t, upstream, Budget(3000)).Open(t.Context(), http.MethodPost, provider.Route(Bedrock{}, prompt), Bedrock{}.Encode(prompt))
	defer reply.Body.Close()
	close(seen) // the reply has begun, which only the timer could bring about
	body, _ := io.ReadAll(reply.Body)
	_, err := Bedrock{}.Assemble(body, true)
	if failure, ok := errors.AsType[*APIError](err); !ok || failure.Code != "throttlingException" || !strings.Contains(failure.Message, "Slow down.") {
		t.Errorf("the stream ends with %v: %q", err, body)
	}
}

func TestOwnErrorsHaveEachCloudsShape(t *testing.T) {
	t.Parallel()
	w := Start(t, NewUpstream(t, nil), nil)
	reply := w.Do(http.MethodPost, provider.Route(Bedrock{}, Prompt{}), []byte(`{"messages":[`))
	if !bytes.HasPrefix(reply.Body, []byte(`{"message":"winnow: the request body is not valid JSON`)) || reply.Header.Get("X-Amzn-Errortype") != "ValidationException" {
		t.Errorf("Bedrock's client got %v and %s", reply.Header, reply.Body)
	}
	if reply = w.Do(http.MethodPost, provider.Route(Vertex{}, Prompt{}), []byte(`{"messages":[`)); !bytes.HasPrefix(reply.Body, []byte(`{"type":"error","error":{`)) {
		t.Errorf("Vertex's client got %s", reply.Body)
	}
}

func TestWhatIsNoCallOfClaudePassesUntouched(t *testing.T) {
	t.Parallel()
	const unknown = `{"message":"The provided model identifier is invalid."}`
	otherStream := string(provider.ChunkFrame(`{"choices":[]}`))
	upstream := NewUpstream(t, nil)
	w := Start(t, upstream, signingAt(3000))
	for _, tt := range []struct {
		method, path        string
		body                []byte
		status              int
		contentType, answer string
	}{
		{http.MethodPost, "/model/openai.gpt-oss/invoke-with-response-stream", Messages{}.Encode(ToolRun(20, 30)), 200, framesType, otherStream},
		{http.MethodPost, "/model/nothing/invoke", Bedrock{}.Encode(ToolRun(1, 1)), 400, "application/json", unknown},
		{http.MethodPost, "/model/a%2Fb/count-tokens", []byte(`{"input":{}}`), 200, "application/json", `{"inputTokens":1}`},
		{http.MethodGet, "/inference-profiles?type=SYSTEM_DEFINED&a=b+c", nil, 200, "application/json", `{}`},
		{http.MethodPost, provider.Route(Vertex{}, Prompt{Model: "count-tokens"}), Messages{}.Encode(ToolRun(20, 30)), 200, "application/json", `{}`},
	} {
		upstream.SetModel(Script(Raw(tt.status, tt.contentType, tt.answer)))
		reply := w.Do(tt.method, tt.path, tt.body, UncheckedHeader, "1")
		if sent := upstream.Last(); reply.Status != tt.status || string(reply.Body) != tt.answer || !bytes.Equal(sent.Body, tt.body) || sent.Header.Get("X-Amz-Date") == "" {
			t.Errorf("%s: status %d, %q; the upstream got %d of %d bytes", tt.path, reply.Status, reply.Body, len(sent.Body), len(tt.body))
		}
	}
}

func TestSignedRequestThatCannotBeSignedAgainGoesOnUntouched(t *testing.T) {
	t.Parallel()
	for _, dialect := range []Dialect{Bedrock{}, Messages{}} {
		upstream := NewUpstream(t, nil)
		address := strings.TrimSuffix(upstream.URL, "/v1")
		w := Start(t, upstream, func(c *config.Config) { c.Budget, c.Upstreams = 3000, []config.Upstream{{Name: "aws", URL: address}} })
		prompt, path := ToolRun(20, 30), provider.Route(dialect, Prompt{})
		signature := provider.SignAWS(provider.AWSKeyID, provider.AWSSecret, "bedrock", address+strings.TrimPrefix(path, "/v1"), dialect.Encode(prompt))
		reply := w.Do(http.MethodPost, "/u/aws"+path, dialect.Encode(prompt), signature...)
		if reply.Status != 200 || !strings.Contains(reply.Header.Get("X-Winnow-Warning"), "sign_aws") || requestsIn(t, w)[0].Unmanaged != "signed_request" {
			t.Errorf("%s: status %d with %v; the log says %s", dialect.Name(), reply.Status, reply.Header, w.Log())
		}
	}
}

func TestHeldAWSCredentialsAreOnlyForClientsModelCalls(t *testing.T) {
	t.Parallel()
	upstream := NewUpstream(t, nil)
	w := Start(t, upstream, signing)
	stranger := w.Post(Bedrock{}, ToolRun(1, 1), "Authorization", "Bearer other")
	if other := w.Do(http.MethodDelete, "/inference-profiles/a", nil); stranger.Status != 401 || other.Status != 403 || len(upstream.Take()) > 0 {
		t.Errorf("a stranger got %d, and another route %d", stranger.Status, other.Status)
	}
	// An SDK that must sign with something can name its client beside that.
	placeholder := provider.SignAWS("AKIDOTHER", "other", "bedrock", w.URL, nil)
	w.Ask(Bedrock{}, ToolRun(1, 1), append(placeholder, "X-Winnow-Key", Key, "X-Amz-Security-Token", "other")...)
	if sent := fmt.Sprint(upstream.Last().Header); !strings.Contains(sent, provider.AWSKeyID) || strings.Contains(strings.ToLower(sent), "other") {
		t.Errorf("the upstream got %s", sent)
	}
}

func TestMissingAndExpiredAWSCredentialsAreReadAgain(t *testing.T) {
	file := filepath.Join(t.TempDir(), "credentials")
	t.Setenv("AWS_ACCESS_KEY_ID", "")
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", file)
	const expired = `{"message":"The security token included in the request is expired"}`
	upstream := NewUpstream(t, func(r *Request) Reply {
		if r.Header.Get("X-Amz-Security-Token") == "old" {
			return Raw(403, "application/json", expired)
		}
		return Reply{Text: "ok"}
	})
	w := Start(t, upstream, signing)
	for _, tt := range []struct{ token, want string }{{"", "credentials are missing or have expired"}, {"old", expired}, {"new", `"ok"`}} {
		if tt.token != "" {
			testenv.WriteFile(t, file, "[default]\naws_access_key_id=a\naws_secret_access_key="+provider.AWSSecret+"\naws_session_token="+tt.token)
		}
		if reply := w.Post(Bedrock{}, ToolRun(1, 1)); !bytes.Contains(reply.Body, []byte(tt.want)) || (reply.Status == 403) == (tt.token == "new") {
			t.Errorf("with the token %q: status %d, %s", tt.token, reply.Status, reply.Body)
		}
	}
}

func TestCloudCallsHaveTheirModelsAndRegionsPrices(t *testing.T) {
	t.Parallel()
	// At list prices, Haiku 4.5 asks $1 for a million tokens of input, $0.10 to read them and $2 to write them for an hour.
	const haiku, list = "claude-haiku-4-5", (1000*1 + 20000*0.1 + 3000*2 + 100*5) / 1e6
	bill := Reply{Text: "ok", PromptTokens: 24000, Cached: Cached{Read: 20000, Write: 3000, WriteHour: 3000}, OutputTokens: 100, Model: haiku}
	message := string(Messages{}.Render(bill, "r", false))
	const usage = `{"usage":{"inputTokens":1000,"outputTokens":100,"cacheReadInputTokens":20000,"cacheWriteInputTokens":3000,"cacheDetails":[{"ttl":"1h","inputTokens":3000}]}}`
	converseStream := slices.Concat(provider.Frame(`{"stopReason":"end_turn"}`, ":event-type", "messageStop", ":message-type", "event"),
		provider.Frame(usage, ":event-type", "metadata", ":message-type", "event"))
	for _, tt := range []struct {
		path, reply, contentType string
		factor                   float64
	}{
		{"/model/global.anthropic." + haiku + "-20251001-v1:0/invoke", message, "", 1},
		{"/model/eu.anthropic." + haiku + "-20251001-v1:0/invoke", message, "", 1.1},
		{"/model/arn:aws:bedrock:us-east-1:1:application-inference-profile%2Fa1/invoke", message, "", 1},
		{"/model/us.anthropic." + haiku + "/converse", usage, "", 1.1},
		{"/model/global.anthropic." + haiku + "/converse-stream", string(converseStream), framesType, 1},
		{"/v1/projects/p/locations/global/publishers/anthropic/models/" + haiku + "@20251001:rawPredict", message, "", 1},
		{"/v1/projects/p/locations/us-east5/publishers/anthropic/models/" + haiku + "@20251001:rawPredict", message, "", 1.1},
		{"/v1/messages", message, "", 1}, // a deployment's name
		{"/v1/messages", strings.Replace(message, `"usage":{`, `"usage":{"inference_geo":"us",`, 1), "", 1.1},
	} {
		w := Start(t, NewUpstream(t, Script(Raw(200, cmp.Or(tt.contentType, "application/json"), tt.reply))), nil)
		body := Bedrock{}.Encode(Prompt{Messages: Head(), Extra: `"model":"my-deployment"`})
		reply := w.Do(http.MethodPost, tt.path, body, UncheckedHeader, "1")
		if cost := requestsIn(t, w)[0].Cost; string(reply.Body) != tt.reply || math.Abs(cost-list*tt.factor) > 1e-8 {
			t.Errorf("%s costs %v, want %v; the client got %q", tt.path, cost, list*tt.factor, reply.Body)
		}
	}
}
