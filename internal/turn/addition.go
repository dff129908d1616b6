package turn

import (
	"context"

	"winnow/internal/history"
	"winnow/internal/store"
	"winnow/internal/web/caller"
)

// A Prompt is a request that chose a workspace, before it is counted.
type Prompt struct {
	Caller       caller.Caller
	Workspace    string
	Conversation string
	Budget       int // in winnow's tokens
	History      *history.History
}

// An Attachment is text to follow the content of one user message.
type Attachment struct {
	Message int
	Text    string
}

// Additions is what a workspace adds to a prompt, inside the budget. The proxy
// sets each text apart by a blank line, and archives the history without them.
type Additions struct {
	// Rules follows the first system message's text, or becomes a new first message.
	Rules       string
	Attachments []Attachment
	Quotes      []Quote
	// Warning is one line of ASCII for the client, such as that the workspace does not exist.
	Warning string
}

// A Quote is one rule or fact, exactly as it stands in the additions. Whoever
// keeps a prompt keeps the name in its place, so that erasing it reaches there too.
type Quote struct {
	Name string
	Text string
}

// An Adder adds to the prompts of a workspace. An error stops the request and
// reaches the client, so an adder whose store is down returns what it has.
type Adder func(ctx context.Context, prompt Prompt, additions *Additions) error

// An Eraser removes what a feature has made of a conversation that is deleted.
type Eraser = func(ctx context.Context, ref store.Ref) error

// A UserEraser removes what a feature keeps of an end user, apart from what it
// made of their stored conversations. It reports whether there was anything.
type UserEraser = func(ctx context.Context, who caller.Caller) (found bool, err error)
