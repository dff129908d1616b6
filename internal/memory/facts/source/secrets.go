package source

import (
	"slices"
	"strings"

	"winnow/internal/memory/secret"
)

// HasSecret reports whether text seems to hold a credential.
func HasSecret(text string) bool {
	_, found := secret.Find(text)
	return found
}

// WithoutSecrets drops each paragraph that seems to hold a credential, since
// facts are shown to every member of a workspace.
func WithoutSecrets(text string) string {
	if !HasSecret(text) {
		return text
	}
	text = strings.Join(slices.DeleteFunc(strings.Split(text, "\n\n"), HasSecret), "\n\n")
	if HasSecret(text) {
		return ""
	}
	return text
}
