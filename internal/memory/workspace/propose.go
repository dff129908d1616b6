package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"unicode"

	"winnow/internal/memory/model"
	"winnow/internal/store"
	"winnow/internal/web/apierror"
)

const maxProposals = 50

// A ProposalRequest is the body that has a model propose rules.
type ProposalRequest struct {
	Conversation string `json:"conversation,omitempty"` // default: the caller's newest
	Model        string `json:"model,omitempty"`        // default: memory.model
}

// Proposals is what came of it.
type Proposals struct {
	Conversation string    `json:"conversation"`
	Unread       int       `json:"unread"` // messages for which the budget had no room
	Proposed     []Rule    `json:"proposed"`
	Skipped      []Skipped `json:"skipped"`
}

// A Skipped is a suggestion that was not stored.
type Skipped struct {
	Key    string `json:"key"`
	Reason string `json:"reason"`
}

type suggestion struct {
	Key      string `json:"key"`
	Category string `json:"category"`
	Text     string `json:"text"`
}

func (s *Service) postProposals(r *http.Request, ws Workspace, given ProposalRequest) (Proposals, error) {
	ctx := r.Context()
	reader, err := s.modelFor(r, given.Model)
	if err != nil {
		return Proposals{}, err
	}
	conversation, h, err := s.conversation(ctx, ws.Caller, given.Conversation)
	if err != nil {
		return Proposals{}, err
	}
	brief, unread := briefing(ws.state, h, s.config.Load().TokenBudget())
	ws.endTurn() // the model may take minutes
	suggestions, err := ask(ctx, reader, brief)
	if err != nil {
		return Proposals{}, err
	}
	result := Proposals{Conversation: conversation, Unread: unread, Proposed: []Rule{}}
	var keys []string
	st, err := s.edit(ctx, ws, Steward, func(st *state) (rows []store.Row, _ error) {
		keys, result.Skipped = nil, []Skipped{}
		for _, suggested := range suggestions {
			key, content := suggested.tidy(conversation, st)
			if skipped, ok := st.refuse(key, content, keys); ok {
				result.Skipped = append(result.Skipped, skipped)
				continue
			}
			keys = append(keys, key)
			rows = append(rows, st.rules[key].plus(content, Proposed, ws.actor()).row(key))
		}
		return rows, nil
	})
	if err != nil {
		return Proposals{}, err
	}
	for _, key := range keys {
		result.Proposed = append(result.Proposed, st.describe(key))
	}
	return result, nil
}

// modelFor makes the call as a chat request would be made, with the caller's
// key and choice of model, unless the operator has set an endpoint or key apart.
func (s *Service) modelFor(r *http.Request, name string) (*model.Client, error) {
	cfg := *s.config.Load()
	if cfg.Memory.BaseURL == "" && cfg.Memory.Key == "" {
		cfg.Memory.Model = cmp.Or(name, cfg.Memory.Model)
		if cfg.UpstreamKey == "" {
			cfg.Memory.Key = cmp.Or(r.Header.Get("Api-Key"), bearer(r))
		}
	} else if name != "" && name != cfg.Memory.Model {
		return nil, invalid("model cannot be chosen here, as the operator has set memory.base_url or memory.key")
	}
	if cfg.Memory.Model == "" {
		return nil, apierror.New(http.StatusBadRequest, "no_model", "proposing needs a model: name one, or set memory.model")
	}
	return model.New(cfg, s.reportCall), nil
}

func bearer(r *http.Request) string {
	_, key, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	return strings.TrimSpace(key)
}

func ask(ctx context.Context, reader *model.Client, brief string) ([]suggestion, error) {
	var answer struct {
		Rules []suggestion `json:"rules"`
	}
	err := reader.Ask(ctx, model.Question{Purpose: "rules", System: instructions, User: brief, Needs: "rules"}, &answer)
	if err == nil {
		return answer.Rules, nil
	}
	status := http.StatusBadGateway
	if refused, ok := errors.AsType[*model.StatusError](err); ok && refused.Status == http.StatusTooManyRequests {
		status = refused.Status
	}
	return nil, apierror.New(status, "model_failed", "nothing was proposed: %v", err)
}

// tidy forgives a model its capitals and spaces.
func (g suggestion) tidy(conversation string, st *state) (key string, content Content) {
	key = strings.Join(strings.FieldsFunc(g.Key, func(r rune) bool { return unicode.IsSpace(r) || r == '/' }), "-")
	content = Content{
		Category: Category(strings.ToLower(strings.TrimSpace(g.Category))),
		Text:     Prose(strings.TrimSpace(g.Text)),
		Source:   "a model's reading of a conversation",
	}
	if named := "a model's reading of conversation " + conversation; checkLabel("source", named) == nil {
		content.Source = named
	}
	if replaced := st.rules[key].active(); content.Category == "schema" || replaced != nil && replaced.SchemaVersion != "" {
		content.SchemaVersion = st.schema.Version
	}
	return key, content
}

// refuse says why a suggestion is not to be stored, given the keys already taken.
func (st *state) refuse(key string, content Content, taken []string) (Skipped, bool) {
	if err := checkKey("key", key); err != nil {
		return Skipped{Reason: err.Error()}, true
	}
	switch err := content.check(); {
	case err != nil:
		return Skipped{key, err.Error()}, true
	case slices.Contains(taken, key):
		return Skipped{key, "the model used this key twice"}, true
	case len(taken) == maxProposals:
		return Skipped{key, fmt.Sprintf("one call proposes at most %d rules", maxProposals)}, true
	}
	for _, r := range st.ruleList() {
		for _, v := range r.Versions {
			decided := v.Status == Rejected || v.Status == Withdrawn
			if (decided || v.Number == r.Active || v.Number == r.Pending) && strings.EqualFold(string(v.Text), string(content.Text)) {
				return Skipped{key, fmt.Sprintf("version %d of rule %s says this and is %s", v.Number, r.Key, v.Status)}, true
			}
		}
	}
	return Skipped{}, false
}
