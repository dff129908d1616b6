package main

import (
	"fmt"
	"net/http"
	"slices"
)

const geminiAddress = "https://generativelanguage.googleapis.com"

// ofGoogle returns Gemini CLI and Google's SDK, each with an API key and on Vertex AI.
func ofGoogle() (all []client) {
	command := []string{"gemini", "--model", "gemini-3.5-flash", "--prompt", "$TASK"}
	cli := client{
		name: "gemini", budget: 18_000, read: reads("read_file", "file_path"),
		first: command, later: append(slices.Clip(command), "--resume", "latest"),
		variables: []string{"GEMINI_CLI_TRUST_WORKSPACE=true"},
	}
	for _, c := range []client{cli, pythonSDK("google-genai")} {
		withKey, onVertex := c, c
		withKey.cloud = &cloud{address: geminiAddress, variables: append(slices.Clip(noMetadata), "GEMINI_API_KEY="+key)}
		onVertex.name += "-vertex"
		onVertex.cloud = &cloud{address: "https://europe-west1-aiplatform.googleapis.com/v1beta1", variables: append(slices.Clip(noMetadata),
			"GOOGLE_GENAI_USE_VERTEXAI=true", "GOOGLE_CLOUD_PROJECT=own", "GOOGLE_CLOUD_LOCATION=europe-west1")}
		all = append(all, withKey, onVertex)
	}
	return all
}

// serveUpload answers both steps of an upload to the Gemini API.
func serveUpload(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("X-Goog-Upload-Url", geminiAddress+r.URL.Path+"?upload_id=1")
	w.Header().Set("X-Goog-Upload-Status", "final")
	fmt.Fprint(w, `{"file": {"name": "files/a"}}`)
}
