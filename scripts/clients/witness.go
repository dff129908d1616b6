package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"winnow/internal/testkit/provider"
)

// A witness is the upstream's side of a trial. Faults are counted here, since a
// client may hide a refusal and try again.
type witness struct {
	client    client
	folder    string   // for each request, and the project
	additions []string // of a workspace, which every request must hold

	mu                    sync.Mutex // guards what follows
	task                  string     // the person's current one
	faults                []error
	hidden                []string     // the recalls that the model made
	sizes                 map[bool]int // of the latest request, by whether it was the helper's
	requests, compactions int
	largest, thoughts     int
}

func (w *witness) setTask(task string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.task = task
}

func (w *witness) fault(err error) {
	if err != nil {
		w.faults = append(w.faults, fmt.Errorf("request %d: %w", w.requests, err))
	}
}

func (w *witness) observe(view *provider.Request) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.requests++
	w.fault(os.WriteFile(filepath.Join(w.folder, fmt.Sprintf("request-%03d.json", w.requests)), view.Body, 0o600))
	w.fault(view.Refusal)
}

func (w *witness) answer(view *provider.Request) provider.Reply {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(view.Tools) == 0 {
		return provider.Reply{Text: "An errand"} // a client asks for a title
	}
	at := taskAt(view)
	if at < 0 {
		w.fault(errors.New("the view holds no task"))
		return provider.Reply{Text: "I have no task."}
	}
	w.check(view, view.Messages[at].Text)
	reply, err := turn{w.client, filepath.Join(w.folder, "home", "project"), view, view.Messages[at:]}.reply()
	if err != nil {
		w.fault(err)
		return provider.Reply{Text: "I cannot go on."}
	}
	for _, call := range reply.Calls {
		if strings.HasPrefix(call.Name, "_recall") {
			w.hidden = append(w.hidden, call.Name)
		}
	}
	if provider.IsMessages(view.Dialect) || provider.IsGemini(view.Dialect) {
		reply.Reasoning = "What does the newest result ask of me?"
	}
	return reply
}

func (w *witness) check(view *provider.Request, latest string) {
	if !strings.Contains(view.Header.Get("Authorization")+view.Header.Get("X-Api-Key")+view.Header.Get("X-Goog-Api-Key"), key) {
		w.fault(errors.New("no key came"))
	}
	task, isHelper := w.task, strings.Contains(latest, helpersTask)
	if isHelper {
		task = helpersTask
	}
	copies := slices.DeleteFunc(slices.Clone(view.Messages), func(m provider.Message) bool { return m.Role != "user" || !strings.Contains(m.Text, task) })
	if len(copies) != 1 || !strings.Contains(latest, task) {
		w.fault(fmt.Errorf("the current task is in %d user messages, or is not the latest", len(copies)))
	}
	// Facts are found by a person's words, and winnow cannot read a sealed task.
	sealed := isHelper && strings.Contains(string(view.Body), `"type":"agent_message"`)
	for _, added := range w.additions {
		if !strings.Contains(view.Text(), added) && (!sealed || added != "<winnow-facts>") {
			w.fault(fmt.Errorf("the view lacks %q", added))
		}
	}
	size := view.Tokens()
	if size > w.client.budget {
		w.fault(fmt.Errorf("%d tokens are over the budget", size))
	}
	if size < w.sizes[isHelper] {
		w.compactions++
	}
	w.sizes[isHelper], w.largest = size, max(w.largest, size)
	if slices.ContainsFunc(view.Messages, func(m provider.Message) bool { return m.Signature != "" }) {
		w.thoughts++
	}
}

// verdict returns a summary, or the first faults.
func (w *witness) verdict() (string, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	errands := 1 + min(len(w.client.helper), 1)
	if want := slices.Repeat([]string{"_recall_meta", "_recall"}, 2*errands); !slices.Equal(w.hidden, want) || w.compactions < 2*errands {
		w.fault(fmt.Errorf("there were %d compactions and the recalls %v", w.compactions, w.hidden))
	}
	summary := fmt.Sprintf("%d upstream requests, none refused, %d with signed thinking, the largest %d of %d tokens, %d compactions, %d hidden calls",
		w.requests, w.thoughts, w.largest, w.client.budget, w.compactions, len(w.hidden))
	return summary, errors.Join(w.faults[:min(len(w.faults), 3)]...)
}
