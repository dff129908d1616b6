package main

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"winnow/internal/testkit/provider"
)

var (
	firstFile = regexp.MustCompile(`Start with (\S+\.txt)`)
	orderLine = regexp.MustCompile(`ORDER: ([\w .-]*)`)
)

// taskAt returns the index of the latest task, or -1.
func taskAt(view *provider.Request) int {
	for i, m := range slices.Backward(view.Messages) {
		if m.Role == "user" && firstFile.MatchString(m.Text) {
			return i
		}
	}
	return -1
}

// A turn is the scripted model at one request. It knows only what it is sent.
type turn struct {
	client  client
	project string
	view    *provider.Request
	since   []provider.Message // the task, and all after it
}

func (t turn) reply() (provider.Reply, error) {
	order := "read " + firstFile.FindStringSubmatch(t.since[0].Text)[1]
	if read := t.results("read"); len(read) > 0 {
		match := orderLine.FindStringSubmatch(read[len(read)-1])
		if match == nil {
			return provider.Reply{}, fmt.Errorf("the newest result gives no order: %.300s", read[len(read)-1])
		}
		order = strings.TrimSpace(match[1])
	}
	switch order {
	case greet:
		return provider.Reply{Text: hello}, nil
	case delegate:
		return t.delegate()
	case lookBack: // hidden rounds, then a call of the client's own in the same stream
		if name := t.recalled("sequel"); name != "" {
			return provider.Reply{Text: "Found it. ", Calls: t.read(name)}, nil
		}
		reply, err := t.seek("sequel")
		if len(reply.Calls) > 0 {
			reply.Text = "Looking back. "
		}
		return reply, err
	case lookUp: // a mixed reply, of which the client must see only the second call
		reply, err := t.seek("passcode")
		if len(reply.Calls) > 0 && reply.Calls[0].Name == "_recall" {
			reply.Calls = append(reply.Calls, t.read("closing.txt")...)
		}
		return reply, err
	case report:
		reply := provider.Reply{Text: "The release code is " + t.recalled("passcode") + "."}
		if t.client.finish != nil {
			reply.Calls = t.named("finish", *t.client.finish)
		}
		return reply, nil
	}
	return provider.Reply{Calls: t.read(strings.TrimPrefix(order, "read "))}, nil
}

// named gives a call an id that says what it is for, whatever the client calls the tool.
func (t turn) named(purpose string, call provider.Call) []provider.Call {
	call.ID = fmt.Sprintf("%s_%s", purpose, t.view.Digest())
	return []provider.Call{call}
}

func (t turn) read(name string) []provider.Call {
	return t.named("read", t.client.read(t.project, name))
}

func (t turn) results(purpose string) (texts []string) {
	for _, m := range t.since {
		if strings.HasPrefix(m.CallID, purpose+"_") {
			texts = append(texts, m.Text)
		}
	}
	return texts
}

// recalled trusts only a chunk, so that an excerpt cannot make a broken recall pass.
func (t turn) recalled(label string) string {
	for _, text := range t.results("recall") {
		if match := regexp.MustCompile(`(?s)^\[§\w+ chunk .*?` + label + ` = ([\w.-]+)`).FindStringSubmatch(text); match != nil {
			return match[1]
		}
	}
	return ""
}

// seek searches for a label, or recalls the message that the search found.
func (t turn) seek(label string) (provider.Reply, error) {
	if !strings.HasPrefix(t.view.Last().CallID, "recall_") {
		if !slices.Contains(t.view.Tools, "_recall") {
			return provider.Reply{}, fmt.Errorf("the model needs the %s, and is offered no recall", label)
		}
		return provider.Search(t.view, label), nil
	}
	for _, row := range t.view.Found() {
		if strings.Contains(row.Text, label+" =") {
			return provider.Recall(t.view, row.ID, row.Number), nil
		}
	}
	return provider.Reply{}, fmt.Errorf("no %s was found: %.300s", label, t.view.Last().Text)
}

func (t turn) delegate() (provider.Reply, error) {
	reported := func(m provider.Message) bool {
		return m.Role != "assistant" && strings.Contains(m.Text, answers[errand])
	}
	started := slices.IndexFunc(t.since, func(m provider.Message) bool { return strings.HasPrefix(m.CallID, "helper_") })
	switch steps := t.results("helper"); {
	case started >= 0 && slices.ContainsFunc(t.since[started:], reported):
		return provider.Reply{Text: answers[delegation]}, nil
	case len(steps) < len(t.client.helper):
		return provider.Reply{Calls: t.named("helper", t.client.helper[len(steps)])}, nil
	}
	return provider.Reply{}, fmt.Errorf("the helper did not report: %.300s", t.view.Last().Text)
}
