package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"winnow/internal/testkit/child"
	"winnow/internal/testkit/provider"
)

const (
	key  = "made-up"
	rule = "Quote every code exactly."
)

// A trial is one client's tasks, through a winnow and in a home folder of its own.
type trial struct {
	*witness
	binary, packages string
	// everything adds a named client, an experiment and a workspace.
	everything bool
}

func (t trial) run(ctx context.Context) (summary string, err error) {
	upstream, stop, err := provider.Serve(&provider.Upstream{Observe: t.observe, Model: t.answer})
	if err != nil {
		return "", err
	}
	defer stop()
	settings := fmt.Sprintln("budget:", t.client.budget)
	if t.everything {
		settings += "upstream_key: held\nclients: [{name: ada, keys: [" + key + "]}]\nexperiment: {arms: [{name: only}]}\n"
	}
	log, err := os.Create(filepath.Join(t.folder, "winnow.log"))
	if err != nil {
		return "", err
	}
	defer log.Close()
	if err := write(t.folder, map[string]string{"winnow.yaml": settings}); err != nil {
		return "", err
	}
	winnow, err := child.Winnow(ctx, t.binary, upstream+"/v1", filepath.Join(t.folder, "winnow.db"), log, "--config", filepath.Join(t.folder, "winnow.yaml"))
	if err != nil {
		return "", err
	}
	defer winnow.Stop()

	api, base := provider.NewClient(winnow.URL(), key), winnow.URL()
	if t.everything {
		base, t.additions = base+"/w/team", []string{rule, "<winnow-facts>"}
		err = makeWorkspace(ctx, api)
	}
	if err == nil {
		err = t.doTasks(ctx, base)
	}
	if err == nil {
		err = t.checkArchive(ctx, api)
	}
	summary, faults := t.verdict()
	return summary, errors.Join(faults, err)
}

func write(folder string, files map[string]string) error {
	for name, text := range files {
		path := filepath.Join(folder, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
			return err
		}
	}
	return nil
}

func makeWorkspace(ctx context.Context, api provider.Client) error {
	const team = "/winnow/workspaces/team"
	_, made := api.Do(ctx, http.MethodPut, team, []byte(`{"facts":true}`))
	_, ruled := api.Post(ctx, team+"/rules", []byte(`{"key":"codes","category":"output","status":"confirmed","text":"`+rule+`"}`))
	_, told := api.Post(ctx, team+"/facts", []byte(`{"facts":[{"text":"Each errand starts with a file that says what to do."}]}`))
	return errors.Join(made, ruled, told)
}

func (t trial) doTasks(ctx context.Context, base string) error {
	home := filepath.Join(t.folder, "home")
	files := maps.Clone(t.client.files)
	for name, text := range files {
		files[name] = strings.ReplaceAll(text, "$BASE", base)
	}
	if err := errors.Join(write(home, files), write(filepath.Join(home, "project"), errandFiles())); err != nil {
		return err
	}
	words := t.client.first
	for _, task := range t.client.tasks() {
		t.setTask(task)
		seen, err := t.command(ctx, words, home, base, task)
		switch {
		case err != nil:
			return err
		case !strings.Contains(seen, answers[task]) || strings.Contains(seen, "_recall"):
			return fmt.Errorf("after %q the person saw: %.500s", task, seen)
		}
		words = t.client.later
	}
	return nil
}

// command runs the client with none of the user's settings, and returns its output.
func (t trial) command(ctx context.Context, words []string, home, base, task string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Minute)
	defer cancel()
	fill := strings.NewReplacer("$TASK", task, "$PACKAGES", t.packages)
	command := exec.CommandContext(ctx, words[0])
	for _, word := range words[1:] {
		command.Args = append(command.Args, fill.Replace(word))
	}
	var complaints strings.Builder
	command.Dir, command.Stderr, command.WaitDelay = filepath.Join(home, "project"), &complaints, time.Second
	command.Env = append([]string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + home,
		"OPENAI_BASE_URL=" + base + "/v1", "OPENAI_API_KEY=" + key, "ANTHROPIC_BASE_URL=" + base, "ANTHROPIC_API_KEY=" + key,
	}, t.client.variables...)
	seen, err := command.Output()
	if err != nil && !errors.Is(err, exec.ErrWaitDelay) {
		said := string(seen) + complaints.String()
		return "", fmt.Errorf("%s: %w: %s", words[0], err, said[max(len(said)-1000, 0):])
	}
	return string(seen), nil
}

// checkArchive reads what winnow stored, which is each agent's own last request.
func (t trial) checkArchive(ctx context.Context, api provider.Client) error {
	var list struct{ Conversations []struct{ ID string } }
	reply, err := api.Do(ctx, http.MethodGet, "/winnow/conversations", nil)
	if err := errors.Join(err, json.Unmarshal(reply.Body, &list)); err != nil {
		return err
	}
	if want := 1 + min(len(t.client.helper), 1); len(list.Conversations) != want {
		return fmt.Errorf("winnow saw %d conversations, not %d", len(list.Conversations), want)
	}
	for _, conversation := range list.Conversations {
		reply, err := api.Do(ctx, http.MethodGet, "/winnow/conversations/"+url.PathEscape(conversation.ID), nil)
		history := string(reply.Body)
		if err != nil || strings.Contains(history, "_recall") {
			return errors.Join(errors.New("the client's history is unreadable, or shows a recall"), err)
		}
		for part := 1; part <= parts; part++ {
			if !strings.Contains(history, fmt.Sprintf("entry %d.60:", part)) {
				return fmt.Errorf("the client's history lacks part %d", part)
			}
		}
	}
	return nil
}
