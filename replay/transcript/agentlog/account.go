package agentlog

import (
	"time"

	"winnow/internal/turn"
)

// Agents, as an Account names them.
const (
	ClaudeCode = "claude-code"
	Codex      = "codex"
	Pi         = "pi"
)

// An Account is what a log says of a run's calls of the model.
type Account struct {
	Agent    string // the client; empty if it is not known
	Subagent bool
	Trimmed  bool // by winnow; the usage is then what the whole history would have had

	Calls     []Call // one for each of the model's turns
	Aside     []Call // billed, but not in the history: abandoned branches, broken replies
	Summaries []Call // that the client's own compactions made
}

// A Call is one request to the model. Its zero value says nothing.
type Call struct {
	Time  time.Time // when it was sent
	Model string
	Usage turn.Usage

	AfterCompaction bool // the client compacted its history just before
	Copied          bool // from the session that this one forked, where it was billed
}

// Usage returns the usage of a log that counts cached tokens apart from the
// input. A prompt of no tokens is a call that failed.
func Usage(uncached, read, write, writeHour, output int) turn.Usage {
	input := max(uncached, 0) + max(read, 0) + max(write, 0)
	return turn.Usage{
		Reported: input > 0, CacheReported: input > 0,
		Input: input, CacheRead: read, CacheWrite: write, CacheWriteHour: writeHour, Output: output,
	}
}
