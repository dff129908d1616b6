package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"

	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	awsconfig "github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"

	"winnow/internal/web/caller"
	"winnow/proxy/endpoint"
)

// A cloud is a way of reaching Claude that ignores ANTHROPIC_BASE_URL. Claude Code uses
// a cloud if the variable named in use is on. It reads the address from the variable
// named in baseURL, as Anthropic's SDKs do.
type cloud struct {
	name, use, baseURL string
	// address returns the base URL that Claude Code uses if the variable is not set.
	address func(*Launch, context.Context) (string, error)
	// adds is the path that the client inserts between the base URL and a route. has is the
	// path with which the base URL already ends. Each is "/v1" or "".
	adds, has string
}

var clouds = []cloud{
	{"bedrock", "CLAUDE_CODE_USE_BEDROCK", "ANTHROPIC_BEDROCK_BASE_URL", (*Launch).bedrockAddress, "", ""},
	{"mantle", "CLAUDE_CODE_USE_MANTLE", "ANTHROPIC_BEDROCK_MANTLE_BASE_URL", inAWSRegion("https://bedrock-mantle.%s.api.aws/anthropic"), "/v1", ""},
	{"anthropic-aws", "CLAUDE_CODE_USE_ANTHROPIC_AWS", "ANTHROPIC_AWS_BASE_URL", inAWSRegion("https://aws-external-anthropic.%s.api.aws"), "/v1", ""},
	{"vertex", "CLAUDE_CODE_USE_VERTEX", "ANTHROPIC_VERTEX_BASE_URL", (*Launch).vertexAddress, "", "/v1"},
	{"anthropic-google", "CLAUDE_CODE_USE_ANTHROPIC_GOOGLE_CLOUD", "ANTHROPIC_GOOGLE_CLOUD_BASE_URL", (*Launch).googleCloudAddress, "/v1", ""},
	{"foundry", "CLAUDE_CODE_USE_FOUNDRY", "ANTHROPIC_FOUNDRY_BASE_URL", (*Launch).foundryAddress, "/v1", ""},
}

// A cloudRoute is a cloud that this run redirects.
type cloudRoute struct {
	path    string // at which winnow serves it, without any /v1
	tenant  string
	account endpoint.CloudAccount
}

func (l *Launch) isOn(name string) bool {
	return slices.Contains([]string{"1", "true", "yes", "on"}, strings.ToLower(strings.TrimSpace(l.variable(name))))
}

// usesCloud reports whether Claude Code would call a cloud in place of Anthropic's own API.
func (l *Launch) usesCloud() bool {
	return slices.ContainsFunc(clouds, func(c cloud) bool { return l.isOn(c.use) })
}

// routeClouds redirects each cloud whose switch or base URL is set. It leaves the other
// clouds alone, because a program may name its region in its code, where winnow cannot
// see it. The result maps the variable for each cloud's base URL to the path at which
// winnow serves that cloud.
func (l *Launch) routeClouds(ctx context.Context, signing ...func(*awsconfig.LoadOptions) error) (map[string]string, error) {
	paths := map[string]string{}
	home, _ := os.UserHomeDir() // without one, the address alone names the tenant
	// Signing in to AWS takes the agent's proxy and certificates too.
	signer := endpoint.NewSigner(append(signing, awsconfig.WithHTTPClient(awshttp.NewBuildableClient().WithTransportOptions(l.Network)))...)
	for _, c := range clouds {
		address := strings.TrimRight(l.variable(c.baseURL), "/")
		account := endpoint.CloudAccount{Signer: signer, AnyRegion: address == ""}
		if address == "" && !l.isOn(c.use) {
			continue
		}
		if address == "" {
			var err error
			if address, err = c.address(l, ctx); err != nil {
				return nil, fmt.Errorf("%s is set, but %w", c.use, err)
			}
		}
		l.set[claudeThreads] = "0"
		path := strings.TrimSuffix(l.route(c.name, address+c.adds), "/v1")
		paths[c.baseURL] = path + c.has
		// A cloud's tokens change within the hour, so the user's home names the tenant in their place.
		l.clouds = append(l.clouds, cloudRoute{path: path, tenant: home + "\n" + address, account: account})
	}
	return paths, nil
}

// withAccount lets a request for a cloud use the user's account. Only [Launch.Guard]
// calls it, after it has made sure that the request is the agent's.
func (l *Launch) withAccount(r *http.Request) *http.Request {
	for _, c := range l.clouds {
		if strings.HasPrefix(r.URL.EscapedPath(), c.path+"/") {
			return r.WithContext(endpoint.WithAccount(caller.WithLocalTenant(r.Context(), c.tenant), c.account))
		}
	}
	return r
}

func inAWSRegion(pattern string) func(*Launch, context.Context) (string, error) {
	return func(l *Launch, ctx context.Context) (string, error) {
		region, err := l.awsRegion(ctx)
		// A signed request names its region in the signature. A request with an API key does
		// not, so winnow could not choose between two regions.
		const other = "ANTHROPIC_SMALL_FAST_MODEL_AWS_REGION"
		if cmp.Or(l.variable(other), region) != region && l.variable("AWS_BEARER_TOKEN_BEDROCK", "ANTHROPIC_AWS_API_KEY") != "" {
			err = errors.New("a request with an API key names no region, so winnow cannot tell which requests are for " + other + "; unset that variable")
		}
		return fmt.Sprintf(pattern, region), err
	}
}

// bedrockAddress refuses to choose an address if the agent must use AWS's FIPS hosts,
// because winnow would send its requests to the usual ones.
func (l *Launch) bedrockAddress(ctx context.Context) (string, error) {
	if l.isOn("AWS_USE_FIPS_ENDPOINT") {
		return "", errors.New("winnow does not follow AWS_USE_FIPS_ENDPOINT; set ANTHROPIC_BEDROCK_BASE_URL to https://bedrock-runtime-fips.REGION.amazonaws.com")
	}
	return inAWSRegion("https://bedrock-runtime.%s.amazonaws.com")(l, ctx)
}

// awsRegion returns the region that Claude Code would choose.
func (l *Launch) awsRegion(ctx context.Context) (string, error) {
	if region := l.variable("AWS_REGION", "AWS_DEFAULT_REGION"); region != "" {
		return region, nil
	}
	profile, err := awsconfig.LoadSharedConfigProfile(ctx, cmp.Or(l.variable("AWS_PROFILE"), "default"), func(o *awsconfig.LoadSharedConfigOptions) {
		o.ConfigFiles, o.CredentialsFiles = l.awsFiles()
	})
	if _, absent := errors.AsType[awsconfig.SharedConfigProfileNotExistError](err); err != nil && !absent {
		return "", fmt.Errorf("the region in AWS's settings cannot be read; set AWS_REGION: %w", err)
	}
	return cmp.Or(profile.Region, "us-east-1"), nil
}

func (l *Launch) awsFiles() (settings, keys []string) {
	return []string{cmp.Or(l.variable("AWS_CONFIG_FILE"), awsconfig.DefaultSharedConfigFilename())},
		[]string{cmp.Or(l.variable("AWS_SHARED_CREDENTIALS_FILE"), awsconfig.DefaultSharedCredentialsFilename())}
}

// claudeSigning leads AWS's SDK to Claude Code's credentials. Claude Code's settings
// files may name them, and Claude Code prefers AWS_PROFILE to AWS_ACCESS_KEY_ID.
func (l *Launch) claudeSigning(o *awsconfig.LoadOptions) error {
	o.SharedConfigFiles, o.SharedCredentialsFiles = l.awsFiles()
	o.SharedConfigProfile, o.Region = l.variable("AWS_PROFILE"), l.variable("AWS_REGION", "AWS_DEFAULT_REGION")
	if id := l.variable("AWS_ACCESS_KEY_ID"); id != "" && o.SharedConfigProfile == "" {
		o.Credentials = credentials.NewStaticCredentialsProvider(id, l.variable("AWS_SECRET_ACCESS_KEY"), l.variable("AWS_SESSION_TOKEN"))
	}
	return nil
}

// vertexAddress returns the global host. Each request's path names its own location.
func (*Launch) vertexAddress(context.Context) (string, error) {
	return "https://" + endpoint.VertexHost("global") + "/v1", nil
}

func (l *Launch) googleCloudAddress(context.Context) (string, error) {
	project, workspace := l.variable("ANTHROPIC_GOOGLE_CLOUD_PROJECT", "GOOGLE_CLOUD_PROJECT"), l.variable("ANTHROPIC_GOOGLE_CLOUD_WORKSPACE_ID")
	if project == "" || workspace == "" {
		return "", errors.New("winnow needs ANTHROPIC_GOOGLE_CLOUD_PROJECT and ANTHROPIC_GOOGLE_CLOUD_WORKSPACE_ID to find the address")
	}
	location := cmp.Or(l.variable("ANTHROPIC_GOOGLE_CLOUD_LOCATION"), "global")
	return fmt.Sprintf("https://claude.googleapis.com/v1/projects/%s/locations/%s/workspaces/%s/invoke", project, location, workspace), nil
}

func (l *Launch) foundryAddress(context.Context) (string, error) {
	const variable = "ANTHROPIC_FOUNDRY_RESOURCE"
	resource := l.variable(variable)
	if resource == "" {
		return "", errors.New("neither " + variable + " nor ANTHROPIC_FOUNDRY_BASE_URL is")
	}
	l.set[variable] = "" // Claude Code refuses a resource beside a base URL
	return "https://" + resource + ".services.ai.azure.com/anthropic", nil
}
