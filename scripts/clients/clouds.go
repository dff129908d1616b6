package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"

	"winnow/cache"
	"winnow/internal/store"
	"winnow/internal/testkit/provider"
)

// A cloud is where a client finds its model in place of OpenAI's or Anthropic's own API.
type cloud struct {
	// address is the base URL that the client must reach. scripts/clients/run leads its host to loopback.
	address   string
	variables []string // the switch, and made-up credentials
	signs     bool
}

const (
	bedrockAddress = "https://bedrock-runtime.eu-west-1.amazonaws.com"
	vertexAddress  = "https://europe-west1-aiplatform.googleapis.com/v1"
)

var googleLogin = map[string]string{
	".config/gcloud/application_default_credentials.json": `{"type": "authorized_user", "client_id": "a", "client_secret": "b", "refresh_token": "c"}`,
}

// noMetadata keeps every SDK from asking a cloud's metadata address for credentials.
var noMetadata = []string{"AWS_EC2_METADATA_DISABLED=true", "METADATA_SERVER_DETECTION=none", "NO_GCE_CHECK=true", "AZURE_TOKEN_CREDENTIALS=EnvironmentCredential"}

// inClouds returns Claude Code with each of its switches, and Anthropic's SDKs for the clouds.
func inClouds() (all []client) {
	claude := clients[slices.IndexFunc(clients, func(c client) bool { return c.name == "claude" })]
	const region = "AWS_REGION=eu-west-1"
	withKey := []string{region, "AWS_BEARER_TOKEN_BEDROCK=" + key}
	signing := []string{region, "AWS_ACCESS_KEY_ID=" + key, "AWS_SECRET_ACCESS_KEY=" + provider.AWSSecret}
	vertex := []string{"CLOUD_ML_REGION=europe-west1", "ANTHROPIC_VERTEX_PROJECT_ID=p"}
	add := func(c client, name string, in cloud, more ...string) {
		in.variables = slices.Concat(noMetadata, in.variables, more, []string{"ANTHROPIC_API_KEY="})
		c.name, c.cloud, c.settings = name, &in, nil
		all = append(all, c)
	}
	bedrock := cloud{bedrockAddress, signing, true}
	add(claude, "claude-bedrock-key", cloud{bedrockAddress, withKey, false}, "CLAUDE_CODE_USE_BEDROCK=1")
	add(claude, "claude-bedrock-signed", bedrock, "CLAUDE_CODE_USE_BEDROCK=1")
	add(claude, "claude-mantle", cloud{"https://bedrock-mantle.eu-west-1.api.aws/anthropic", signing, true}, "CLAUDE_CODE_USE_MANTLE=1")
	add(claude, "claude-aws", cloud{"https://aws-external-anthropic.eu-west-1.api.aws", signing, true},
		"CLAUDE_CODE_USE_ANTHROPIC_AWS=1", "ANTHROPIC_AWS_WORKSPACE_ID=w")
	add(claude, "claude-vertex", cloud{vertexAddress, vertex, false}, "CLAUDE_CODE_USE_VERTEX=1")
	add(claude, "claude-google", cloud{"https://claude.googleapis.com/v1/projects/p/locations/global/workspaces/w/invoke", nil, false},
		"CLAUDE_CODE_USE_ANTHROPIC_GOOGLE_CLOUD=1", "ANTHROPIC_GOOGLE_CLOUD_PROJECT=p", "ANTHROPIC_GOOGLE_CLOUD_WORKSPACE_ID=w")
	add(claude, "claude-foundry", cloud{"https://own.services.ai.azure.com/anthropic", nil, false},
		"CLAUDE_CODE_USE_FOUNDRY=1", "ANTHROPIC_FOUNDRY_RESOURCE=own", "ANTHROPIC_FOUNDRY_API_KEY="+key)
	// winnow run redirects an SDK only if its variable is set.
	add(pythonSDK("py-bedrock"), "py-bedrock", bedrock, "ANTHROPIC_BEDROCK_BASE_URL="+bedrockAddress)
	add(pythonSDK("py-vertex"), "py-vertex", cloud{vertexAddress, vertex, false}, "ANTHROPIC_VERTEX_BASE_URL="+vertexAddress)
	return all
}

// googleTokens numbers the tokens that Google gives out, so that no two runs have the same.
var googleTokens atomic.Int64

// serve answers as the cloud, and passes on to next only what is sent to its address.
func (c *cloud) serve(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		switch called := "https://" + r.Host + r.URL.Path; {
		case called == "https://oauth2.googleapis.com/token":
			fmt.Fprintf(w, `{"access_token": "%s-%d", "expires_in": 3600, "token_type": "Bearer"}`, key, googleTokens.Add(1))
		case called == "https://bedrock.eu-west-1.amazonaws.com/inference-profiles":
			fmt.Fprint(w, `{"inferenceProfileSummaries": [{"inferenceProfileId": "global.anthropic.claude-opus-5-5", "status": "ACTIVE"}]}`)
		case strings.HasPrefix(called, geminiAddress+"/upload/"):
			serveUpload(w, r)
		case !strings.HasPrefix(called, c.address+"/") || c.signs != strings.HasPrefix(r.Header.Get("Authorization"), "AWS4-"):
			http.NotFound(w, r)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// inCloud runs the client by winnow run, with only what it would need without winnow.
func (t trial) inCloud(ctx context.Context, upstream http.Handler) error {
	certificate := filepath.Join(t.folder, "vendors.pem")
	stop, err := serveAsVendors(ctx, t.client.cloud.serve(upstream), certificate)
	if err != nil {
		return err
	}
	defer stop()
	trust := []string{"NODE_EXTRA_CA_CERTS=" + certificate, "REQUESTS_CA_BUNDLE=" + certificate, "SSL_CERT_FILE=" + certificate}
	s := setup{t.runPrefix(), slices.Concat(t.client.cloud.variables, trust), googleLogin}
	if err := t.doTasks(ctx, s); err != nil {
		return err
	}
	histories, err := t.storedHistories(ctx)
	return errors.Join(err, t.checkHistories(histories))
}

// storedHistories reads the store itself, since no key leads to the tenant of a run in a cloud.
func (t trial) storedHistories(ctx context.Context) (histories []string, _ error) {
	kept, err := cache.Open(t.store(), cache.Options{})
	if err != nil {
		return nil, err
	}
	defer kept.Close()
	tenants, err := kept.Tenants(ctx)
	for _, tenant := range tenants {
		conversations, unlisted := kept.Conversations(ctx, tenant)
		err = errors.Join(err, unlisted)
		for _, conversation := range conversations {
			transcript, unread := kept.Latest(ctx, store.Ref{Tenant: tenant, Conversation: conversation.ID})
			histories, err = append(histories, fmt.Sprintf("%s", transcript.Messages)), errors.Join(err, unread)
		}
	}
	return histories, err
}
