package endpoint_test

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"strings"
	"testing"

	awsconfig "github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"

	"winnow/config"
	"winnow/proxy/endpoint"
)

var errNotSent = errors.New("this test sends nothing")

// outgoing returns what would go to the upstream for a request, or why nothing would.
func outgoing(ctx context.Context, t *testing.T, base, path string, header http.Header) (sent *http.Request, err error) {
	t.Helper()
	upstream, err := endpoint.NewUpstream(config.Upstream{URL: base}, func(transport *http.Transport) {
		transport.Proxy = func(r *http.Request) (*url.URL, error) { sent = r; return nil, errNotSent } // before any connection
	})
	if err != nil {
		t.Fatal(err)
	}
	r := httptest.NewRequestWithContext(ctx, http.MethodPost, path, nil)
	r.Header = header
	upstream = upstream.For(r)
	upstream.Prepare(endpoint.Find(r), header)
	_, err = upstream.Post(ctx, upstream.Target(path, ""), header, nil)
	return sent, err
}

func signedBy(keyID, region string) http.Header {
	return http.Header{"Authorization": {"AWS4-HMAC-SHA256 Credential=" + keyID + "/20270102/" + region + "/bedrock/aws4_request, SignedHeaders=host, Signature=agents"}}
}

func staticSigner(t *testing.T) *endpoint.Signer {
	t.Helper()
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	t.Setenv("AWS_PROFILE", "")
	t.Setenv("AWS_CONFIG_FILE", os.DevNull)
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", os.DevNull)
	return endpoint.NewSigner(awsconfig.WithCredentialsProvider(credentials.NewStaticCredentialsProvider("OWN", "made-up", "")))
}

func TestAccountsRequestsGoToTheirRegionsHost(t *testing.T) {
	const runtime, vertex = "https://bedrock-runtime.us-east-1.amazonaws.com", "https://aiplatform.googleapis.com/v1"
	signer := staticSigner(t)
	for _, tt := range []struct {
		base, path  string
		anyRegion   bool
		host, scope string
	}{
		{runtime, "/model/m/invoke", true, "bedrock-runtime.eu-west-3.amazonaws.com", "/eu-west-3/bedrock/"},
		{runtime, "/model/m/invoke", false, "bedrock-runtime.us-east-1.amazonaws.com", "/us-east-1/bedrock/"},
		{runtime, "/inference-profiles", true, "bedrock.eu-west-3.amazonaws.com", "/eu-west-3/bedrock/"},
		{"https://vpce-1.bedrock-runtime.us-west-2.vpce.amazonaws.com", "/model/m/invoke", false, "vpce-1.bedrock-runtime.us-west-2.vpce.amazonaws.com", "/us-west-2/bedrock/"},
		{"https://bedrock-mantle.us-east-1.api.aws/anthropic/v1", "/v1/messages", false, "bedrock-mantle.us-east-1.api.aws", "/us-east-1/bedrock-mantle/"},
		{"https://gateway.test", "/inference-profiles", true, "gateway.test", "/eu-west-3/bedrock/"},
		{vertex, "/v1/projects/p/locations/us-east5/publishers/anthropic/models/m:rawPredict", true, "us-east5-aiplatform.googleapis.com", ""},
		{vertex, "/v1/projects/p/locations/eu/publishers/anthropic/models/m:rawPredict", true, "aiplatform.eu.rep.googleapis.com", ""},
		{vertex, "/v1/projects/p/locations/evil.test%23/publishers/anthropic/models/m:rawPredict", true, "aiplatform.googleapis.com", ""},
	} {
		header := signedBy("OWN", "eu-west-3")
		if tt.scope == "" {
			header = http.Header{"Authorization": {"Bearer token"}}
		}
		sent, err := outgoing(endpoint.WithAccount(t.Context(), endpoint.CloudAccount{Signer: signer, AnyRegion: tt.anyRegion}), t, tt.base, tt.path, header)
		if sent == nil {
			t.Fatal(err)
		}
		if key := sent.Header.Get("Authorization"); sent.URL.Host != tt.host || !strings.Contains(key, tt.scope) || strings.Contains(key, "agents") || tt.scope == "" && key != "Bearer token" {
			t.Errorf("%s%s went to %s with %q", tt.base, tt.path, sent.URL.Host, key)
		}
	}
}

func TestNothingIsSignedAsAnotherIdentity(t *testing.T) {
	ctx := endpoint.WithAccount(t.Context(), endpoint.CloudAccount{Signer: staticSigner(t)})
	if sent, err := outgoing(ctx, t, "https://gateway.test", "/model/m/invoke", signedBy("OTHER", "eu-west-3")); sent != nil || !strings.Contains(err.Error(), "other credentials") {
		t.Errorf("got %v", err)
	}
}

func TestStreamedPathHasAnUnstreamedOne(t *testing.T) {
	for path, want := range map[string]string{
		"/model/a%2Fb/invoke-with-response-stream":                                  "/model/a%2Fb/invoke",
		"/v1/projects/p/locations/l/publishers/anthropic/models/m:streamRawPredict": "/v1/projects/p/locations/l/publishers/anthropic/models/m:rawPredict",
		"/v1/messages": "/v1/messages",
	} {
		if got := endpoint.Find(httptest.NewRequestWithContext(t.Context(), http.MethodPost, path, nil)).Unstreamed(path); got != want {
			t.Errorf("%s became %s", path, got)
		}
	}
}
