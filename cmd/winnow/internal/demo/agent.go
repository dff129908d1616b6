package demo

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"

	"winnow/internal/testkit/provider"
)

var shellDefinition = provider.Definition{
	Name: shellTool, Description: "Run a shell command",
	Parameters: []byte(`{"type":"object","properties":{"command":{"type":"string"}},"required":["command"]}`),
}

// An agent is an ordinary tool loop: it sends its whole history on every step
// and knows nothing of recall. Its shell is make-believe, and runs nothing.
type agent struct {
	api          provider.Client // winnow, or the upstream itself
	conversation string
	user         string // the end user, if any
	policy       string // empty leaves the policy to the experiment
	region       int    // seeds what the shell prints

	original, restored string // the settings file
	arm                string
}

// run calls onStep with each command, and at the last reply with none.
func (a *agent) run(ctx context.Context, onStep func(command string)) error {
	random := rand.New(rand.NewPCG(uint64(a.region), 0))
	prompt := provider.Prompt{Model: modelName}.WithTool(shellDefinition).
		With(message{Role: "system", Text: systemPrompt}, message{Role: "user", Text: taskFor(a.region)})
	header := []string{"X-Winnow-Conversation", a.conversation, "X-Winnow-User", a.user}
	if a.policy != "" {
		header = append(header, "X-Winnow-Policy", a.policy)
	}
	for taken := 0; ; taken++ {
		reply, err := a.api.Ask(ctx, provider.Chat{}, prompt, header...)
		if err != nil {
			return fmt.Errorf("step %d: %w", taken+1, err)
		}
		a.arm = reply.Header.Get("X-Winnow-Arm")
		if len(reply.Calls) == 0 {
			onStep("")
			return nil
		}
		call := reply.Calls[0]
		if call.Name != shellTool || call.ID != stepID(taken+1) {
			return fmt.Errorf("step %d: the agent got the unexpected call %s (%s)", taken+1, call.Name, call.ID)
		}
		command := argumentsOf(call).Command
		onStep(command)
		prompt = prompt.With(reply.Message, message{Role: "tool", CallID: call.ID, Text: a.shell(taken, command, random)})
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

// reportOutcome scores the run for the experiment.
func (a *agent) reportOutcome(ctx context.Context) error {
	score := 0
	if a.succeeded() {
		score = 1
	}
	_, err := a.api.Post(ctx, "/winnow/outcomes", fmt.Appendf(nil, `{"conversation":%q,"score":%d}`, a.conversation, score))
	return err
}
