package client

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"winnow/internal/web/apierror"
)

func TestAnAgentsBaseURLIsAccepted(t *testing.T) {
	for given, want := range map[string]string{
		"127.0.0.1:9":                   "http://127.0.0.1:9",
		"http://127.0.0.1:9/v1/":        "http://127.0.0.1:9",
		"http://127.0.0.1:9/w/sales/v1": "http://127.0.0.1:9",
		"https://example.test/llm/v1":   "https://example.test/llm",
	} {
		if got := (&Client{URL: given}).base(); got != want {
			t.Errorf("base(%q) = %q, want %q", given, got, want)
		}
	}
}

func TestARefusalKeepsItsCodeAndMessage(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		apierror.Write(w, apierror.New(http.StatusConflict, "stale", "%s with %s", r.URL.EscapedPath(), r.Header.Get("Authorization")))
	}))
	defer server.Close()
	t.Setenv("WINNOW_KEY", "k")

	err := (&Client{URL: server.URL}).Delete(t.Context(), Path("sales", "rules", "a/b"))
	want := apierror.Error{Status: http.StatusConflict, Code: "stale", Message: "/winnow/workspaces/sales/rules/a%2Fb with Bearer k"}
	if err == nil || *apierror.From(err) != want {
		t.Errorf("Delete = %v, want %+v", err, want)
	}
}

func TestAServerThatIsNotWinnowIsNamed(t *testing.T) {
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()
	_, err := Get[struct{}](t.Context(), &Client{URL: server.URL}, Path("sales"))
	if err == nil || !strings.Contains(err.Error(), "check --url") {
		t.Errorf("Get = %v, want advice about --url", err)
	}
}
