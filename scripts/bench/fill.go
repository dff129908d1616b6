package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"winnow/internal/testkit/provider"
	"winnow/internal/testkit/proxytest"
)

// The numbers in this file are the usual sizes, which a site multiplies by its own.

// fillConversations stores one long conversation, and many short ones of several
// tenants and end users, some with scores.
func (s *site) fillConversations() error {
	err := s.each(1000, func(n int) error {
		var header []string
		switch user := n / 10; { // each end user has ten conversations
		case user >= 50*s.size:
			header = []string{"Authorization", "Bearer " + keyOf(strconv.Itoa(user%(20*s.size))), "X-Winnow-User", fmt.Sprint("user-", user)}
		case user > 0:
			header = []string{"X-Winnow-User", fmt.Sprint("user-", user)}
		}
		prompt, name := proxytest.ToolRun(2, 10), fmt.Sprint("short-", n)
		prompt.Messages[1].Text = fmt.Sprint("Task ", n)
		err := s.chat(name, provider.Chat{}.Encode(prompt), header...)
		if err == nil && n%10 == 0 {
			_, err = s.send(fmt.Sprintf(`POST /winnow/outcomes {"conversation":%q,"score":%d}`, name, n/10%2), header...)
		}
		return err
	})
	long := proxytest.ToolRun(200*s.size, 40)
	for _, dialect := range provider.Spoken {
		err = errors.Join(err, s.write(dialect.Name()+".json", dialect.Encode(long)))
	}
	input, _ := json.Marshal(long.Text()) // a string cannot fail
	if err = errors.Join(err, s.write("embeddings.json", fmt.Appendf(nil, `{"model":"text-embedding-3-small","input":%s}`, input)), s.play("long", long)); err != nil {
		return err
	}
	time.Sleep(time.Second) // for the statistics to reach the store
	s.steps, err = s.list("GET /api/conversation?tenant=client-ann&id=long", "steps", "id")
	if slices.Reverse(s.steps); err == nil && len(s.steps) != 200*s.size {
		err = fmt.Errorf("%d of %d steps were stored", len(s.steps), 200*s.size)
	}
	return err
}

// play sends each request of a run in turn. It appends to one body, since encoding
// each request anew would take longer than serving it.
func (s *site) play(name string, run provider.Prompt) error {
	var whole struct {
		Model, Tools json.RawMessage
		Messages     []json.RawMessage
	}
	if err := json.Unmarshal(provider.Chat{}.Encode(run), &whole); err != nil {
		return err
	}
	body := fmt.Appendf(nil, `{"model":%s,"tools":%s,"messages":[`, whole.Model, whole.Tools)
	for i, message := range whole.Messages {
		if body = append(body, message...); run.Messages[i].Role == "tool" {
			if err := s.chat(name, append(body, "]}"...), "X-Winnow-Policy", "excerpt"); err != nil {
				return err
			}
		}
		body = append(body, ',')
	}
	return nil
}

// list makes a request, and returns a member of each object in a list in its answer.
func (s *site) list(request, name, member string) (values []string, err error) {
	reply, err := s.send(request)
	var answer map[string]json.RawMessage
	var objects []map[string]any
	if err := errors.Join(err, json.Unmarshal(reply.Body, &answer), json.Unmarshal(answer[name], &objects)); err != nil {
		return nil, err
	}
	for _, object := range objects {
		values = append(values, fmt.Sprint(object[member]))
	}
	return values, nil
}

// fillWorkspaces stores many small workspaces, and a main one with rules, artifacts and facts.
func (s *site) fillWorkspaces() error {
	// Words follow Zipf's law, so that a question's common words match many facts, as in real text.
	zipf := rand.NewZipf(rand.New(rand.NewPCG(1, 1)), 1.1, 4, 50_000)
	words := func(count int) string {
		var text strings.Builder
		for range count {
			fmt.Fprintf(&text, "w%d ", zipf.Uint64())
		}
		return text.String()
	}
	const contract = `{"tables":[{"name":"orders","columns":[{"name":"id","type":"integer"},{"name":"region","type":"text"},{"name":"amount","type":"number"}]}]}`
	artifact := func(name string) string {
		return fmt.Sprintf(`{"name":%q,"contract":%s,"content":%q}`, name, contract, words(1000))
	}
	rules := func(usual int, name, status string) string {
		return s.lines(usual, func(n int) string {
			return fmt.Sprintf("- {key: %s-%d, category: task, status: %s, text: %s}", name, n, status, words(12))
		})
	}
	facts := s.lines(5000, func(int) string { return fmt.Sprintf(`{"text":%q},`, words(15)) })
	err := s.chat("long", provider.Chat{}.Encode(proxytest.ToolRun(200*s.size, 40)))
	for name, content := range map[string]string{
		"question.json": `{"model":"gpt-4o","messages":[{"role":"user","content":"What is w3 of w200?"}]}`,
		"artifact.json": artifact("posted"),
		"facts.json":    `{"facts":[` + strings.TrimSuffix(facts, ",\n") + "]}",
		"orders.csv":    "id,region,amount\n" + s.lines(10_000, func(n int) string { return fmt.Sprintf("%d,%s,%d.50", n, words(1), n%977) }),
		"workspace.yaml": "format: 1\nfacts: true\nrules:\n" + rules(80, "rule", "confirmed") + rules(20, "proposal", "proposed") +
			"artifacts:\n" + s.lines(20, func(n int) string { return "- " + artifact(fmt.Sprint("query-", n)) }),
	} {
		err = errors.Join(err, s.write(name, []byte(content)))
	}
	err = errors.Join(err, s.each(20, func(n int) error {
		_, err := s.send(fmt.Sprintf(`POST /winnow/workspaces/other-%d/rules {"key":"k","category":"task","text":"Be brief.","status":"confirmed"}`, n))
		return err
	}))
	if err != nil {
		return err
	}
	if _, err := s.send("POST /winnow/workspaces/main/import @workspace.yaml"); err != nil {
		return err
	}
	if s.facts, err = s.list("POST /winnow/workspaces/main/facts @facts.json", "facts", "id"); err != nil {
		return err
	}
	addresses, err := s.list("GET /api/workspaces", "workspaces", "address")
	if err == nil {
		s.address = url.QueryEscape(slices.Min(addresses)) // "main" comes before "other"
	}
	return err
}

// fillRuns puts the same recorded runs in a folder and in the store.
func (s *site) fillRuns() error {
	if err := errors.Join(os.Mkdir(filepath.Join(s.folder, "runs"), 0o700), s.write("status", []byte("no requests yet"))); err != nil {
		return err
	}
	return s.each(10, func(n int) error {
		run := proxytest.ToolRun(100, 40)
		run.Messages[1].Text = fmt.Sprint("Task ", n)
		for step := 10; step <= 100; step += 2 { // a model goes back to some results, which train learns from
			run.Messages[2*step].Text, _, _ = strings.Cut(run.Messages[2*step-17].Text, "\n")
		}
		name := fmt.Sprint("run-", n)
		return errors.Join(os.WriteFile(filepath.Join(s.folder, "runs", name+".json"), provider.Chat{}.Encode(run), 0o600), s.play(name, run))
	})
}
