package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"winnow/internal/testkit/provider"
)

// A trial is one client's tasks, through a winnow and in a home folder of its own.
type trial struct {
	*witness
	binary, packages string
}

func (t trial) run(ctx context.Context, how way) (summary string, err error) {
	upstream := &provider.Upstream{Observe: t.observe, Model: t.answer}
	switch how {
	case emptyHome:
		err = t.inEmptyHome(ctx, upstream)
	case openAIOnly:
		err = t.inEmptyHome(ctx, upstream, "ANTHROPIC_API_KEY=")
	case ownProvider:
		err = t.withOwnProvider(ctx, upstream)
	case inItsCloud:
		err = t.inCloud(ctx, upstream)
	case crossing, chatGPT:
		return t.cross(ctx, how)
	case served:
		err = t.byServe(ctx, upstream)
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

func (t trial) doTasks(ctx context.Context, s setup) error {
	home := filepath.Join(t.folder, "home")
	if err := errors.Join(write(home, s.files), write(filepath.Join(home, "project"), errandFiles())); err != nil {
		return err
	}
	words := t.client.first
	for _, task := range t.client.tasks() {
		t.setTask(task)
		seen, err := t.command(ctx, s, words, home, task)
		switch {
		case err != nil:
			return err
		case !strings.Contains(seen, answers[task]) || strings.Contains(seen, "_recall"):
			return fmt.Errorf("after %q the person saw: %.500s", task, seen)
		}
		words = t.client.later
	}
	return t.checkSettings(home, s.files)
}

// command runs the client with none of the user's settings, and returns its output.
func (t trial) command(ctx context.Context, s setup, words []string, home, task string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Minute)
	defer cancel()
	fill := strings.NewReplacer("$TASK", task, "$PACKAGES", t.packages)
	words = slices.Concat(s.prefix, words)
	command := exec.CommandContext(ctx, words[0])
	for _, word := range words[1:] {
		command.Args = append(command.Args, fill.Replace(word))
	}
	// Killed, winnow would leave its agent running.
	command.Cancel = func() error { return command.Process.Signal(syscall.SIGTERM) }
	var complaints strings.Builder
	command.Dir, command.Stderr, command.WaitDelay = filepath.Join(home, "project"), &complaints, 5*time.Second
	command.Env = slices.Concat([]string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + home, "TMPDIR=" + t.folder, "OPENAI_API_KEY=" + key, "ANTHROPIC_API_KEY=" + key,
	}, t.client.variables, s.variables)
	seen, err := command.Output()
	if errors.Is(err, exec.ErrWaitDelay) {
		err = nil
	}
	if err == nil && s.prefix != nil && !strings.Contains(complaints.String(), "winnow: sent ") {
		err = errors.New("winnow did not say what it sent")
	}
	if err != nil {
		said := string(seen) + complaints.String()
		return "", fmt.Errorf("%s: %w: %s", t.client.name, err, said[max(len(said)-1000, 0):])
	}
	return string(seen), nil
}

// checkSettings fails if an agent's were changed or, where it had none, now name a base URL.
func (t trial) checkSettings(home string, given map[string]string) error {
	if t.client.settings == nil {
		return nil
	}
	for name := range t.client.settings("", true) {
		now, _ := os.ReadFile(filepath.Join(home, name)) // it may be absent
		if before, had := given[name]; had && string(now) != before || !had && strings.Contains(string(now), "127.0.0.1") {
			return fmt.Errorf("%s was changed to: %.500s", name, now)
		}
	}
	return nil
}

// checkArchive reads what winnow stored, which is each agent's own last request.
func (t trial) checkArchive(ctx context.Context, api provider.Client) error {
	var list struct{ Conversations []struct{ ID string } }
	reply, err := api.Do(ctx, http.MethodGet, "/winnow/conversations", nil)
	if err := errors.Join(err, json.Unmarshal(reply.Body, &list)); err != nil {
		return err
	}
	var histories []string
	for _, conversation := range list.Conversations {
		reply, err := api.Do(ctx, http.MethodGet, "/winnow/conversations/"+url.PathEscape(conversation.ID), nil)
		if err != nil {
			return err
		}
		histories = append(histories, string(reply.Body))
	}
	return t.checkHistories(histories)
}

func (t trial) checkHistories(histories []string) error {
	if want := 1 + min(len(t.client.helper), 1); len(histories) != want {
		return fmt.Errorf("winnow saw %d conversations, not %d", len(histories), want)
	}
	for _, history := range histories {
		if strings.Contains(history, "_recall") {
			return errors.New("the client's history shows a recall")
		}
		for part := 1; part <= parts; part++ {
			if !strings.Contains(history, fmt.Sprintf("entry %d.60:", part)) {
				return fmt.Errorf("the client's history lacks part %d", part)
			}
		}
	}
	return nil
}
