package agent

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// piExtension redirects pi's calls and leaves its base URLs as they are, since pi uses
// the base URL to decide what a request should contain. It declines Anthropic's threads,
// which would leave winnow no history to trim; pi then sends it whole for the rest of
// the session. It also cancels pi's automatic compaction for models that are behind
// winnow.
//
// The routes hold the run's secret. They come from a variable, because pi copies
// an extension's source to a cache that everyone can read.
const piExtension = `const routes = JSON.parse(process.env.WINNOW_RUN_ROUTES);
const routeOf = (url) => routes.find(([from]) => (url + "/").startsWith(from + "/"));
const usesThread = (body) => typeof body === "string" && body.includes('"thread":') && JSON.parse(body).thread;
const noThreads = { type: "invalid_request_error", message: "winnow needs the whole history", details: { error_code: "thread_unsupported_request" } };

export default function (pi) {
  const direct = globalThis.fetch;
  globalThis.fetch = async (input, init) => {
    const url = input instanceof Request ? input.url : String(input);
    const route = routeOf(url);
    if (!route) return direct(input, init);
    if (/\/messages(\?|$)/.test(url) && usesThread(init?.body)) return Response.json({ type: "error", error: noThreads }, { status: 400 });
    const moved = route[1] + url.slice(route[0].length);
    return direct(input instanceof Request ? new Request(moved, input) : moved, init);
  };
  pi.on("session_before_compact", (event, ctx) => {
    if (event.reason === "threshold" && routeOf(ctx.model?.baseUrl + "/v1")) return { cancel: true };
  });
}
`

var piNetwork = networkRules{
	httpsProxy:  []string{"https_proxy", "HTTPS_PROXY", "http_proxy", "HTTP_PROXY"},
	httpProxy:   []string{"http_proxy", "HTTP_PROXY"},
	noProxy:     []string{"no_proxy", "NO_PROXY"},
	authorities: []string{"NODE_EXTRA_CA_CERTS"},
	node:        true,
}

func (l *Launch) pi(context.Context) error {
	home := folder("PI_CODING_AGENT_DIR", ".pi", "agent")
	var general struct{ HTTPProxy string }
	if err := readJSON(filepath.Join(home, "settings.json"), &general); err != nil {
		return err
	}
	for _, name := range []string{"HTTPS_PROXY", "HTTP_PROXY"} {
		if _, inherited := os.LookupEnv(name); !inherited {
			l.fromFiles[name] = fileVariable{value: strings.TrimSpace(general.HTTPProxy)}
		}
	}
	l.followNetwork(piNetwork)

	var settings struct {
		Providers map[string]struct {
			BaseURL string
			Models  []struct{ ID, BaseURL string }
		}
	}
	var auth logins
	if err := readJSON(filepath.Join(home, "models.json"), &settings); err != nil {
		return err
	}
	if err := readJSON(filepath.Join(home, "auth.json"), &auth); err != nil {
		return err
	}
	configured := map[string]string{}
	for name, provider := range settings.Providers {
		configured[name] = provider.BaseURL
		for _, model := range provider.Models {
			if model.BaseURL != "" {
				configured[name+"-"+model.ID] = model.BaseURL
			}
		}
	}
	found, err := auth.addresses("pi", configured)
	if err != nil {
		return err
	}
	var routes [][2]string
	for _, name := range slices.Sorted(maps.Keys(found)) {
		routes = append(routes, [2]string{found[name], l.secretBase() + l.route(name, found[name])})
	}
	// Of two base URLs on one host, the longer must be tried first.
	slices.SortStableFunc(routes, func(a, b [2]string) int { return strings.Compare(b[0], a[0]) })
	l.set["WINNOW_RUN_ROUTES"] = string(encode(routes))
	path := filepath.Join(l.Scratch, "winnow.js")
	l.insert(1, "--extension", path)
	return os.WriteFile(path, []byte(piExtension), 0o600)
}
