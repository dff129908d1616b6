package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"

	"winnow/internal/testkit/child"
	"winnow/internal/testkit/provider"
)

const (
	key  = "sk-ant-made-up" // Claude Code treats a key of another form differently
	rule = "Quote every code exactly."
)

// A way is how a client comes to be behind winnow.
type way string

const (
	emptyHome   way = "by winnow run, from an empty home"
	openAIOnly  way = "by winnow run, from an empty home with only OpenAI's key"
	ownProvider way = "by winnow run, with a provider of its own"
	inItsCloud  way = "by winnow run, in its cloud"
	crossing    way = "resumed with and without winnow run"
	chatGPT     way = "resumed with and without winnow run, on a ChatGPT login"
	// served adds a named client, an experiment and a workspace.
	served way = "by winnow serve, with everything on"
)

func (c client) ways() []way {
	switch {
	case c.cloud != nil && c.later != nil:
		return []way{inItsCloud, crossing}
	case c.cloud != nil:
		return []way{inItsCloud}
	case c.settings == nil:
		return []way{emptyHome, served}
	case c.name == "codex":
		return []way{emptyHome, ownProvider, crossing, chatGPT, served}
	case c.eitherVendor:
		return []way{emptyHome, openAIOnly, ownProvider, crossing, served}
	}
	return []way{emptyHome, ownProvider, crossing, served}
}

// A setup is what a way gives the client.
type setup struct {
	prefix    []string // of each command
	variables []string
	files     map[string]string // under its home folder
}

func (t trial) inEmptyHome(ctx context.Context, upstream http.Handler, variables ...string) error {
	certificate := filepath.Join(t.folder, "vendors.pem")
	stop, err := serveAsVendors(ctx, upstream, certificate)
	if err != nil {
		return err
	}
	defer stop()
	return t.byRun(ctx, setup{variables: append(variables, "SSL_CERT_FILE="+certificate)})
}

func (t trial) withOwnProvider(ctx context.Context, upstream http.Handler) error {
	address, stop, err := provider.Serve(upstream)
	if err != nil {
		return err
	}
	defer stop()
	return t.byRun(ctx, setup{files: t.client.settings(address, true)})
}

func (t trial) runPrefix() []string {
	return []string{t.binary, "run", "--budget", fmt.Sprint(t.client.budget), "--store", t.store(), "--"}
}

func (t trial) byRun(ctx context.Context, s setup) error {
	s.prefix = t.runPrefix()
	if err := t.doTasks(ctx, s); err != nil {
		return err
	}
	winnow, err := t.serve(ctx, "https://api.openai.com", "")
	if err != nil {
		return err
	}
	defer winnow.Stop()
	return t.checkArchive(ctx, provider.NewClient(winnow.URL(), key))
}

func (t trial) byServe(ctx context.Context, upstream http.Handler) error {
	address, stop, err := provider.Serve(upstream)
	if err != nil {
		return err
	}
	defer stop()
	winnow, err := t.serve(ctx, address, "upstream_key: "+key+"-held\nclients: [{name: ada, keys: ["+key+"]}]\nexperiment: {arms: [{name: only}]}\n")
	if err != nil {
		return err
	}
	defer winnow.Stop()
	api, base := provider.NewClient(winnow.URL(), key), winnow.URL()+"/w/team"
	if err := makeWorkspace(ctx, api); err != nil {
		return err
	}
	t.additions = []string{rule, "<winnow-facts>"}
	s := setup{variables: []string{"OPENAI_BASE_URL=" + base + "/v1", "ANTHROPIC_BASE_URL=" + base}}
	if t.client.settings != nil {
		s = setup{files: t.client.settings(base, false)}
	}
	if err := t.doTasks(ctx, s); err != nil {
		return err
	}
	return t.checkArchive(ctx, api)
}

func (t trial) store() string { return filepath.Join(t.folder, "winnow.db") }

func (t trial) serve(ctx context.Context, upstream, settings string) (*child.Server, error) {
	log, err := os.Create(filepath.Join(t.folder, "winnow.log"))
	if err != nil {
		return nil, err
	}
	defer log.Close() // the process has its own copy
	if err := write(t.folder, map[string]string{"winnow.yaml": fmt.Sprintln("budget:", t.client.budget) + settings}); err != nil {
		return nil, err
	}
	return child.Winnow(ctx, t.binary, upstream+"/v1", t.store(), log, "--config", filepath.Join(t.folder, "winnow.yaml"))
}

func makeWorkspace(ctx context.Context, api provider.Client) error {
	const team = "/winnow/workspaces/team"
	_, made := api.Do(ctx, http.MethodPut, team, []byte(`{"facts":true}`))
	_, ruled := api.Post(ctx, team+"/rules", []byte(`{"key":"codes","category":"output","status":"confirmed","text":"`+rule+`"}`))
	_, told := api.Post(ctx, team+"/facts", []byte(`{"facts":[{"text":"Each errand starts with a file that says what to do."}]}`))
	return errors.Join(made, ruled, told)
}
