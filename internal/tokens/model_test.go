package tokens

import "testing"

func TestForModel(t *testing.T) {
	tests := []struct {
		models   []string
		encoding string
		exact    bool
	}{
		{[]string{
			"gpt-4o", "gpt-4o-mini-2024-07-18", "gpt-4.1-nano", "gpt-5", "gpt-5.1-codex", "o3", "o4-mini",
			"openai/gpt-5-mini", "GPT-4o", "gpt-oss:20b", "ft:gpt-4o-mini:acme::x1",
		}, "o200k_base", true},
		{[]string{"gpt-4", "gpt-4-turbo", "openai/gpt-3.5-turbo", "gpt-35-turbo"}, "cl100k_base", true},
		{[]string{"", "claude-sonnet-4-5", "gpt-4all", "o1x", "other/gpt-4o"}, "o200k_base", false},
	}
	for _, tt := range tests {
		for _, model := range tt.models {
			if got, exact := ForModel(model); got.Name != tt.encoding || exact != tt.exact {
				t.Errorf("ForModel(%q) = %s, %v; want %s, %v", model, got.Name, exact, tt.encoding, tt.exact)
			}
		}
	}
}
