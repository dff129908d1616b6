package agent

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"winnow/internal/testkit/provider"
)

func TestGooglesSDKReachesTheServiceThatItMeans(t *testing.T) {
	emptyHome(t)
	launch := mustPrepare(t, "GOOGLE_CLOUD_PROJECT=p script")
	server := httptest.NewServer(launch.Guard(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Path", r.URL.Path)
		w.Header().Set("X-Goog-Upload-Url", geminiAPI+"/upload/v1beta/files?upload_id=1")
		w.WriteHeader(http.StatusOK)
	})))
	defer server.Close()
	_, _ = provider.NewClient(server.URL, "").Post(t.Context(), strings.TrimPrefix(launch.set[geminiBaseURL], launch.Base)+"/upload/v1beta/files", nil)
	const onVertex = "/v1beta1/projects/p/locations/us/publishers/google/models/m:generateContent"
	for target, want := range map[string]string{
		launch.set[geminiBaseURL] + "/v1alpha/models/m:generateContent": "/u/gemini/v1/v1alpha/models/m:generateContent",
		launch.set[vertexBaseURL] + onVertex:                            "/u/gemini-vertex/v1" + onVertex,
		launch.set[geminiBaseURL] + onVertex:                            "/u/gemini-vertex/v1" + onVertex,
		launch.Base + "/upload/v1beta/files?upload_id=1":                "/u/gemini/v1/upload/v1beta/files",
		launch.Base + "/upload/v1beta/files":                            "", // refused
		launch.Base + "/upload/v1beta/files?upload_id=2":                "", // the agent did not begin it
	} {
		reply, _ := provider.NewClient(server.URL, "").Post(t.Context(), strings.TrimPrefix(target, launch.Base), nil)
		if got := reply.Header.Get("Path"); got != want {
			t.Errorf("%s goes to %q, want %q", target, got, want)
		}
	}
}
