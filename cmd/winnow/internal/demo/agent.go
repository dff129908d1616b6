package demo

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"strconv"
	"strings"

	"github.com/sashabaranov/go-openai"
)

// demoKey only names the tenant: the upstream checks no key.
const demoKey = "demo"

var tools = []openai.Tool{{Type: openai.ToolTypeFunction, Function: &openai.FunctionDefinition{
	Name: shellTool, Description: "Run a shell command",
	Parameters: json.RawMessage(`{"type":"object","properties":{"command":{"type":"string"}},"required":["command"]}`),
}}}

// An agent is an ordinary tool loop: it sends its whole history on every step
// and knows nothing of recall. Its shell is make-believe, and runs nothing.
type agent struct {
	winnow       string // the proxy's URL
	conversation string
	policy       string // empty leaves policy and budget to the experiment
	region       int    // seeds what the shell prints

	original, restored string // the settings file
}

// An exchange is one step as the agent saw it.
type exchange struct {
	tokensIn int
	command  string // empty for the last reply
}

func (a *agent) run(ctx context.Context, onStep func(exchange)) error {
	random := rand.New(rand.NewPCG(uint64(a.region), 0))
	history := []message{
		{Role: openai.ChatMessageRoleSystem, Content: systemPrompt},
		{Role: openai.ChatMessageRoleUser, Content: taskFor(a.region)},
	}
	for taken := 0; ; taken++ {
		reply, tokensIn, err := a.ask(ctx, history)
		if err != nil {
			return fmt.Errorf("step %d: %w", taken+1, err)
		}
		if len(reply.ToolCalls) == 0 {
			onStep(exchange{tokensIn: tokensIn})
			return nil
		}
		call := reply.ToolCalls[0]
		if call.Function.Name != shellTool || call.ID != stepID(taken+1) {
			return fmt.Errorf("step %d: the agent got the unexpected call %s (%s)", taken+1, call.Function.Name, call.ID)
		}
		command := argumentsOf(call).Command
		onStep(exchange{tokensIn, command})
		result := message{Role: openai.ChatMessageRoleTool, ToolCallID: call.ID, Content: a.shell(taken, command, random)}
		history = append(history, reply, result)
	}
}

func (a *agent) shell(taken int, command string, random *rand.Rand) string {
	if taken < len(hunt) {
		output := hunt[taken].output(random)
		if command == readSettings {
			a.original = output
		}
		return output
	}
	if file, ok := strings.CutPrefix(command, restoreSettings); ok {
		a.restored = strings.TrimSuffix(file, endOfFile)
	}
	return "[exit 0]"
}

func (a *agent) succeeded() bool { return a.original != "" && a.restored == a.original }

func (a *agent) ask(ctx context.Context, history []message) (reply message, tokensIn int, err error) {
	request, err := json.Marshal(openai.ChatCompletionRequest{Model: "scripted", Messages: history, Tools: tools})
	if err != nil {
		return reply, 0, err
	}
	body, header, err := a.post(ctx, "/v1/chat/completions", request)
	if err != nil {
		return reply, 0, err
	}
	var response openai.ChatCompletionResponse
	if json.Unmarshal(body, &response) != nil || len(response.Choices) == 0 {
		return reply, 0, fmt.Errorf("the reply is no chat completion: %.200s", body)
	}
	tokensIn, err = strconv.Atoi(header.Get("X-Winnow-Tokens-In"))
	return response.Choices[0].Message, tokensIn, err
}

// reportOutcome scores the run for the experiment.
func (a *agent) reportOutcome(ctx context.Context) error {
	score := 0
	if a.succeeded() {
		score = 1
	}
	_, _, err := a.post(ctx, "/winnow/outcomes", fmt.Appendf(nil, `{"conversation":%q,"score":%d}`, a.conversation, score))
	return err
}

func (a *agent) post(ctx context.Context, path string, body []byte) ([]byte, http.Header, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, a.winnow+path, bytes.NewReader(body))
	if err != nil {
		return nil, nil, err
	}
	request.Header.Set("Authorization", "Bearer "+demoKey)
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("X-Winnow-Conversation", a.conversation)
	if a.policy != "" {
		request.Header.Set("X-Winnow-Policy", a.policy)
		request.Header.Set("X-Winnow-Budget", strconv.Itoa(budget))
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, nil, err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode >= http.StatusMultipleChoices {
		err = fmt.Errorf("%s answered %s: %s", path, response.Status, bytes.TrimSpace(answer))
	}
	return answer, response.Header, err
}
