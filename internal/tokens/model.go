package tokens

import (
	"strings"

	"winnow/internal/models"
)

// families lists OpenAI's model names by encoding. The first match wins.
var families = []struct {
	encoding func() *Encoding
	names    []string
}{
	{O200k, []string{"gpt-5", "gpt-4o", "chatgpt-4o", "gpt-4.1", "gpt-4.5", "gpt-oss", "o1", "o3", "o4", "codex-mini"}},
	{cl100k, []string{"gpt-4", "gpt-3.5", "gpt-35", "text-embedding-3", "text-embedding-ada-002"}},
}

// ForModel returns a model's encoding. For a model that it does not know, it
// returns O200k as an estimate, and false.
func ForModel(model string) (encoding *Encoding, exact bool) {
	images := models.Find(model).Images
	model = strings.ToLower(model)
	model = strings.TrimPrefix(model, "openai/") // as routers name them
	model = strings.TrimPrefix(model, "ft:")     // a fine-tuned model
	for _, family := range families {
		for _, name := range family.names {
			// gpt-4-turbo and gpt-5.1 belong to a family; gpt-4all does not.
			if rest, ok := strings.CutPrefix(model, name); ok && (rest == "" || strings.ContainsAny(rest[:1], "-.:")) {
				return family.encoding().withImages(images), true
			}
		}
	}
	return O200k().withImages(images), false
}
