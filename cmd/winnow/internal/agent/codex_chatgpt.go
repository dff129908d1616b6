package agent

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"strings"
	"time"

	"winnow/internal/web/apierror"
	"winnow/internal/web/caller"
)

// A chatGPTRoute says where a ChatGPT workspace's requests must go. A company's
// workspace may be tied to a region, or to a host of its own.
type chatGPTRoute struct {
	Account string `json:"chatgptAccountId"`
	Origin  string `json:"backendOrigin"`
	Region  string `json:"accountRoutingOverride"`

	path string // at which winnow serves it
}

// routeChatGPT adds the upstream for a ChatGPT login, and returns the path at which
// winnow serves it. Behind a base URL, Codex ignores its workspace's route, so winnow
// asks Codex for the route and follows it.
func (l *Launch) routeChatGPT(ctx context.Context) (path string, err error) {
	route, err := l.askForChatGPTRoute(ctx)
	if err != nil {
		return "", fmt.Errorf("asking `codex app-server` where its ChatGPT login is served: %w", err)
	}
	if !strings.HasPrefix(route.Origin, "https://") {
		return "", errors.New("--chatgpt-login is given, but codex names no ChatGPT workspace; run `codex login`, or leave out the flag to use an API key")
	}
	route.path = l.route("chatgpt", strings.TrimRight(route.Origin, "/")+"/backend-api/codex")
	l.chatGPT = route
	return route.path, nil
}

// askForChatGPTRoute has Codex look the route up, since winnow makes no call of its own with the login.
func (l *Launch) askForChatGPTRoute(ctx context.Context) (chatGPTRoute, error) {
	const questions = `{"id":1,"method":"initialize","params":{"clientInfo":{"name":"winnow","version":"1"},"capabilities":{"experimentalApi":true}}}
{"method":"initialized"}
{"id":2,"method":"account/read","params":{}}
`
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	server := exec.CommandContext(ctx, l.Command[0], append([]string{"app-server"}, l.codexFlags()...)...)
	input, inputErr := server.StdinPipe()
	output, outputErr := server.StdoutPipe()
	if err := cmp.Or(inputErr, outputErr, server.Start()); err != nil {
		return chatGPTRoute{}, err
	}
	defer func() { _, _ = input.Close(), server.Wait() }() // it ends with its input
	context.AfterFunc(ctx, func() { _ = output.Close() })  // its children may outlive it
	_, _ = io.WriteString(input, questions)                // a failure shows in the answers
	for answers := json.NewDecoder(output); ; {
		var answer struct {
			ID     json.Number
			Result struct{ WorkspaceRouting chatGPTRoute }
			Error  *struct{ Message string }
		}
		switch err := answers.Decode(&answer); {
		case err != nil:
			return chatGPTRoute{}, fmt.Errorf("it gave no answer: %w", cmp.Or(ctx.Err(), err))
		case answer.Error != nil:
			return chatGPTRoute{}, errors.New(answer.Error.Message)
		case answer.ID == "2":
			return answer.Result.WorkspaceRouting, nil
		}
	}
}

var errOtherLogin = apierror.New(http.StatusBadRequest, "login_changed", "codex no longer uses the ChatGPT workspace that this run began with; start `winnow run` again")

// admitChatGPT checks that a request on a ChatGPT login is for the run's workspace, and
// adds the region's header that Codex would have sent without winnow.
func (l *Launch) admitChatGPT(r *http.Request) (*http.Request, error) {
	account := r.Header.Get(caller.ChatGPTAccountHeader)
	if route := l.chatGPT; route.path != "" && strings.HasPrefix(r.URL.Path, route.path) {
		if account != route.Account { // the route may be the wrong one for this credential
			return nil, errOtherLogin
		}
		if route.Region != "" && route.Region != "NO_CONSTRAINT" {
			r.Header.Set("X-Openai-Account-Routing-Override", route.Region)
		}
	}
	if account == "" {
		return r, nil
	}
	// Codex renews its token, so the tenant comes from the account and the token's subject,
	// which do not change.
	var claims struct{ Sub string }
	if parts := strings.Split(r.Header.Get("Authorization"), "."); len(parts) == 3 {
		payload, _ := base64.RawURLEncoding.DecodeString(parts[1]) // without claims, the account alone names the tenant
		_ = json.Unmarshal(payload, &claims)
	}
	return r.WithContext(caller.WithLocalTenant(r.Context(), "chatgpt\n"+account+"\n"+claims.Sub)), nil
}
