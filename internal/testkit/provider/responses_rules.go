package provider

import (
	"crypto/sha256"
	"fmt"
	"regexp"
)

// This file is how OpenAI treats reasoning from GPT-6.2 on, by its documentation.

var bindsReasoning = regexp.MustCompile(`^gpt-(6\.[2-9]|[7-9])`)

const (
	signedBy = " signed by " // stands between reasoning and its signature in encrypted_content
	reasoned = "+rs"         // ends the id of an item that reasoning led to
)

// signReasoning returns the signature of reasoning that follows so many messages,
// or "" if the model binds none. The instructions come after the input, so they
// are no part of it.
func (r *Request) signReasoning(messages int) string {
	if !bindsReasoning.MatchString(r.Model) {
		return ""
	}
	sum := sha256.New()
	fmt.Fprintln(sum, r.Tools)
	for i, m := range r.Messages[:messages] {
		if i > 0 || !r.instructed {
			fmt.Fprintln(sum, m.Role, m.Text, m.Calls, m.CallID, m.Image)
		}
	}
	return fmt.Sprintf("%x", sum.Sum(nil)[:12])
}

// staleReasoning returns ErrBound if some reasoning no longer follows its prefix.
func (r *Request) staleReasoning() error {
	for i, m := range r.Messages {
		if m.Signature != "" && m.Signature != r.signReasoning(i) {
			return fmt.Errorf("the reasoning of message %d: %w", i, ErrBound)
		}
	}
	return nil
}
