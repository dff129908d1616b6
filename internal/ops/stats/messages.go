package stats

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"

	"winnow/internal/history"
	"winnow/internal/store"
	"winnow/internal/store/steps"
	"winnow/internal/web"
	"winnow/internal/web/apierror"
	"winnow/internal/wire"
	"winnow/internal/wire/formats"
)

const (
	messagesPerPage = 200
	previewBytes    = 200
)

// A MessageRow is one message of a step's history, and what became of it.
type MessageRow struct {
	Index   int    `json:"index"`
	ID      string `json:"id"`
	Role    string `json:"role"`
	Tokens  int    `json:"tokens"`
	Fate    string `json:"fate"` // kept, stubbed, excerpted, dropped, or unknown if the plan was lost
	Preview string `json:"preview"`
	// Unsure marks a system message that may be a later step's.
	Unsure bool `json:"unsure,omitempty"`
}

// Messages is a page of a step's history.
type Messages struct {
	web.Page[MessageRow]
	Fates map[string]int `json:"fates"`          // how many messages have each, on all pages
	Step  string         `json:"step,omitempty"` // the step's id
}

// An Original is a message as the client sent it.
type Original struct {
	ID     string `json:"id"`
	Text   string `json:"text"`
	Raw    string `json:"raw"`
	Unsure bool   `json:"unsure,omitempty"` // as in [MessageRow]
}

// A stepHistory is the history that one request carried.
type stepHistory struct {
	*history.History
	step *steps.Saved // nil when no step was named: this is the latest history
	// borrowed means that the step's own history was not kept. The history is then the
	// start of a later one, which is the same but for its system messages.
	borrowed bool
}

func (h stepHistory) unsure(index int) bool {
	return h.borrowed && h.Messages[index].Role == history.Operator
}

func (r *Recorder) messages(ctx context.Context, q query) (Messages, error) {
	h, err := r.historyAt(ctx, q.ref, q.Get("step"))
	if err != nil {
		return Messages{}, err
	}
	fates, err := r.fatesOf(ctx, q.ref, h)
	if err != nil {
		return Messages{}, err
	}
	all, counts := make([]MessageRow, len(h.Messages)), map[string]int{}
	for i, m := range h.Messages {
		all[i] = MessageRow{Index: i, ID: h.ID(i), Role: m.Role.String(), Tokens: m.Tokens, Fate: fates[i], Unsure: h.unsure(i)}
		counts[fates[i]]++
	}
	fate, id := q.Get("fate"), q.Get("message")
	all = slices.DeleteFunc(all, func(m MessageRow) bool { return fate != "" && m.Fate != fate || id != "" && m.ID != id })
	if q.Get("order") == "newest" {
		slices.Reverse(all)
	}
	page := web.PageOf(all, q.offset, min(cmp.Or(q.limit, messagesPerPage), messagesPerPage))
	for i, item := range page.Items {
		page.Items[i].Preview = preview(h.Messages[item.Index])
	}
	messages := Messages{Page: page, Fates: counts}
	if h.step != nil {
		messages.Step = h.step.ID
	}
	return messages, nil
}

func preview(m *history.Message) string {
	text := m.Recallable()
	if text == "" && len(m.Media) > 0 {
		return "(media)"
	}
	return strings.Join(strings.Fields(strings.ToValidUTF8(text[:min(len(text), previewBytes)], "")), " ")
}

func (r *Recorder) original(ctx context.Context, q query) (Original, error) {
	h, err := r.historyAt(ctx, q.ref, q.Get("step"))
	if err != nil {
		return Original{}, err
	}
	if q.index >= len(h.Messages) {
		return Original{}, apierror.New(http.StatusNotFound, "message_not_found", "the history has only %d messages", len(h.Messages))
	}
	m := h.Messages[q.index]
	return Original{ID: h.ID(q.index), Text: m.Recallable(), Raw: string(m.Raw), Unsure: h.unsure(q.index)}, nil
}

func (r *Recorder) fatesOf(ctx context.Context, ref store.Ref, h stepHistory) ([]string, error) {
	unknown := slices.Repeat([]string{"unknown"}, len(h.Messages))
	if h.step == nil || h.step.Figures == nil { // a step of version 1 has none if its note was lost
		return unknown, nil
	}
	if h.step.Fates == "" {
		return decodeFates(h.History, "")
	}
	plans, err := r.read(ctx, place{ref: ref, kind: planNote})
	if err != nil || plans[h.step.Fates] == nil {
		return unknown, err
	}
	return decodeFates(h.History, string(plans[h.step.Fates]))
}

// historyAt finds a step's history in the archive. One that the store missed
// is known only by its fingerprint, which leaves out the system messages.
func (r *Recorder) historyAt(ctx context.Context, ref store.Ref, stepID string) (stepHistory, error) {
	if stepID == "" {
		latest, err := r.store.Latest(ctx, ref)
		if err != nil {
			return stepHistory{}, archiveError(ref, err)
		}
		h, err := r.parse(ref, latest)
		return stepHistory{History: h}, err
	}
	step, err := r.stepNamed(ctx, ref, stepID)
	if err != nil {
		return stepHistory{}, err
	}
	if step.HasPrompts() {
		transcript, err := step.Transcript(ctx)
		if err != nil {
			return stepHistory{}, archiveError(ref, err)
		}
		h, err := r.parse(ref, transcript)
		return stepHistory{History: h, step: step}, err
	}
	branches, err := r.store.Branches(ctx, ref)
	if err != nil {
		return stepHistory{}, archiveError(ref, err)
	}
	h, err := findHistory(branches, step.Fingerprint)
	if h == nil && err == nil {
		err = apierror.New(http.StatusNotFound, "history_not_found", "the archive does not hold this step's messages: the store missed them")
	}
	return stepHistory{History: h, step: step, borrowed: true}, err
}

func (r *Recorder) parse(ref store.Ref, stored store.Transcript) (*history.History, error) {
	format, err := formats.ByName(stored.Format)
	if err != nil {
		return nil, err
	}
	return wire.ParseMessages(wire.Parser{Memo: r.parsed, Tenant: ref.Tenant}, format, stored.Messages)
}

// findHistory returns nil if no transcript begins with the fingerprint's messages.
func findHistory(transcripts []store.Transcript, fingerprint uint64) (*history.History, error) {
	for _, transcript := range transcripts {
		h, err := formats.History(transcript)
		if err != nil {
			return nil, err
		}
		if length, found := lengthAt(h, fingerprint); found {
			return history.New(h.Messages[:length], h.Fixed, h.Encoding), nil
		}
	}
	return nil, nil
}

func archiveError(ref store.Ref, err error) error {
	if errors.Is(err, store.ErrNotFound) {
		return unknownConversation(ref)
	}
	return apierror.Store(err)
}
