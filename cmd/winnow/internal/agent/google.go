package agent

import (
	"cmp"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"strings"
	"sync"

	"winnow/proxy/endpoint"
)

// This file redirects Google's Gen AI SDK. A client adds the API's version to the
// path that route returns, so the version reaches Google as the client chose it.

const (
	geminiAPI     = "https://generativelanguage.googleapis.com"
	geminiBaseURL = "GOOGLE_GEMINI_BASE_URL"
	vertexBaseURL = "GOOGLE_VERTEX_BASE_URL"
	// googleSuffix ends the base URLs, and is taken out of each request.
	// Python's SDK ignores GOOGLE_CLOUD_PROJECT under a base URL that ends otherwise.
	googleSuffix = "/aiplatform.googleapis.com"
)

// baseURL returns the HTTP address in a variable, or "".
func (l *Launch) baseURL(variable string) string {
	if address := strings.TrimRight(l.variable(variable), "/"); strings.HasPrefix(address, "http") {
		return address
	}
	return ""
}

// googlePaths is where winnow serves Google's SDK. Either path may be "".
type googlePaths struct {
	gemini string
	// vertex is set if calls for Vertex AI may arrive at the gemini path, and must be moved
	// to this one. Python's SDK uses the Gemini API's base URL if Vertex AI was chosen by a
	// variable and not in code.
	vertex string

	uploads sync.Map // the ids of the uploads that the agent has begun
}

// redirectGoogleSDK sets the SDK's variables. It leaves Vertex AI alone unless the
// variables name a project or a key: behind a base URL, Python's SDK no longer
// looks for a project in the user's credentials.
func (l *Launch) redirectGoogleSDK() {
	ownGemini, ownVertex := l.baseURL(geminiBaseURL), l.baseURL(vertexBaseURL)
	usesVertex := l.isOn("GOOGLE_GENAI_USE_VERTEXAI") || l.isOn("GOOGLE_GENAI_USE_ENTERPRISE")
	hasAccount := l.variable("GOOGLE_CLOUD_PROJECT") != "" || usesVertex && l.variable("GOOGLE_API_KEY") != ""
	if usesVertex && !hasAccount && ownGemini+ownVertex == "" {
		l.Warnings = append(l.Warnings, "Google's SDK will call Vertex AI directly; set GOOGLE_CLOUD_PROJECT to send those calls through winnow")
		return
	}
	redirect := func(variable, own, path string) {
		if l.set[variable] = l.secretBase() + path; own == "" || strings.HasSuffix(own, ".googleapis.com") {
			l.set[variable] += googleSuffix
		}
	}
	l.google.gemini = l.route("gemini", cmp.Or(ownGemini, geminiAPI))
	redirect(geminiBaseURL, ownGemini, l.google.gemini)
	if hasAccount || ownVertex != "" {
		path := l.routeVertex(ownVertex)
		if redirect(vertexBaseURL, ownVertex, path); ownGemini == "" {
			l.google.vertex = path
		}
	}
}

// routeVertex adds the upstream for Vertex AI, and returns the path at which winnow
// serves it. If own is "", each request goes to the host of the location in its path.
func (l *Launch) routeVertex(own string) string {
	home, _ := os.UserHomeDir() // without one, the address alone names the tenant
	address := cmp.Or(own, "https://"+endpoint.VertexHost("global"))
	path := l.route("gemini-vertex", address)
	l.clouds = append(l.clouds, cloudRoute{path: path, tenant: home + "\n" + address, account: endpoint.CloudAccount{AnyRegion: own == ""}})
	return path
}

// An uploadWatcher notes the id that Google issues at the start of a file's upload.
type uploadWatcher struct {
	http.ResponseWriter
	ids *sync.Map
}

func (w uploadWatcher) WriteHeader(status int) {
	if next, err := url.Parse(w.Header().Get("X-Goog-Upload-Url")); err == nil && next.Query().Get("upload_id") != "" {
		w.ids.Store(next.Query().Get("upload_id"), true)
	}
	w.ResponseWriter.WriteHeader(status)
}

func (w uploadWatcher) Unwrap() http.ResponseWriter { return w.ResponseWriter }

// mendGooglePath corrects the path of a request from Google's SDK: it removes
// googleSuffix, and moves a call for Vertex AI to the vertex path. It reports whether
// the request continues an upload that the agent began. For those requests the SDK keeps
// only the base URL's host, so the upload's id stands in for the run's secret.
func (l *Launch) mendGooglePath(r *http.Request) (uploads bool) {
	if l.google.gemini == "" {
		return false
	}
	if _, begun := l.google.uploads.Load(r.URL.Query().Get("upload_id")); begun && strings.HasPrefix(r.URL.Path, "/upload/") {
		r.URL.Path, r.URL.RawPath = l.google.gemini+r.URL.Path, ""
		return true
	}
	for _, path := range []*string{&r.URL.Path, &r.URL.RawPath} {
		*path = strings.Replace(*path, "/v1"+googleSuffix+"/", "/v1/", 1)
		if base, rest, found := strings.Cut(*path, l.google.gemini+"/"); found && l.google.vertex != "" && vertexRoute.MatchString(rest) {
			*path = base + l.google.vertex + "/" + rest
		}
	}
	return false
}

// vertexRoute matches the beginning of a path that only Vertex AI has.
var vertexRoute = regexp.MustCompile(`^\w+/(projects|publishers)/`)
