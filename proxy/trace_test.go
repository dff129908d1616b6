package proxy

import "testing"

func TestSpansNameTheTrueProvider(t *testing.T) {
	for host, want := range map[string]string{
		"api.anthropic.com": "anthropic", "API.deepseek.com": "deepseek", "team.openai.azure.com": "azure.ai.openai",
		"generativelanguage.googleapis.com": "gcp.gemini", "europe-west4-aiplatform.googleapis.com": "gcp.vertex_ai",
		"api.x.ai": "x_ai", "api.minimax.ai": "openai", "127.0.0.1": "openai",
	} {
		if got := providerName(host, "openai"); got != want {
			t.Errorf("providerName(%q) = %q, want %q", host, got, want)
		}
	}
}
