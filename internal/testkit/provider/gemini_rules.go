package provider

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"
)

// This file is the strictest reading of Gemini's thought signatures, in its own
// format and in Chat Completions. Each is bound to all that precedes it, and is
// checked in every turn, where Google documents a check of the current turn alone.

// standIn is valid anywhere in place of a signature.
const standIn = "skip_thought_signature_validator"

var errUnsigned = errors.New("function call is missing a thought_signature in functionCall parts")

// corrupted is [ErrBound] in Gemini's words.
type corrupted struct{}

func (corrupted) Error() string { return "Corrupted thought signature." }
func (corrupted) Unwrap() error { return ErrBound }

// IsGemini reports whether a dialect is Google's format, on any endpoint.
func IsGemini(dialect Dialect) bool {
	_, is := dialect.(Gemini)
	return is
}

// signsThoughts reports whether Gemini answers the request.
func (r *Request) signsThoughts() bool {
	return IsGemini(r.Dialect) || r.Dialect == Chat{} && strings.HasPrefix(r.Model, "gemini-")
}

// thoughtSignatures returns the signature of a turn in the place of each message, and after the last.
func (r *Request) thoughtSignatures() (signatures []string) {
	prefix := sha256.New()
	sign := func() { signatures = append(signatures, fmt.Sprintf("%x", prefix.Sum(nil)[:12])) }
	fmt.Fprintln(prefix, r.Tools)
	for _, m := range r.Messages {
		sign()
		fmt.Fprintln(prefix, m.Role, m.Text, m.Image)
		for _, call := range m.Calls {
			fmt.Fprintln(prefix, call.Name, call.Arguments)
		}
	}
	sign()
	return signatures
}

func (r *Request) checkThoughtSignatures() error {
	if !r.signsThoughts() {
		return nil
	}
	want := r.thoughtSignatures()
	for i, m := range r.Messages {
		got := m.Signature
		if r.Dialect == (Chat{}) && len(m.Calls) > 0 {
			if got = m.Calls[0].Signature; got == "" {
				return errUnsigned
			}
		}
		if got != "" && got != standIn && got != want[i] {
			return fmt.Errorf("message %d: %w", i, corrupted{})
		}
	}
	return nil
}

// Unsigned returns calls without their signatures.
func Unsigned(calls []Call) []Call {
	return each(calls, func(call Call) Call {
		call.Signature = ""
		return call
	})
}
