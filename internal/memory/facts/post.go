package facts

import (
	"errors"
	"net/http"
	"strings"
	"time"

	"winnow/internal/memory/facts/ledger"
	"winnow/internal/memory/facts/queue"
	"winnow/internal/memory/workspace"
	"winnow/internal/web/apierror"
)

const (
	maxPostBytes   = 32 << 20
	maxPostFacts   = 100_000
	maxTextBytes   = 16 << 10
	maxSourceBytes = 1 << 10
)

// A Posted is one fact in the body of a POST.
type Posted struct {
	Text   string `json:"text"`
	Time   string `json:"time"`
	Source string `json:"source"`
	// ID is ignored, so that the answer of a GET can be posted to another workspace.
	ID string `json:"id"`
}

// A Post is the body that stores facts.
type Post struct {
	Facts []Posted `json:"facts"`
}

func (s *Service) postFacts(r *http.Request, ws workspace.Workspace, body Post) (List, error) {
	given, err := checkPosted(body.Facts, time.Now().UTC().Truncate(time.Second))
	if err != nil {
		return List{}, err
	}
	ctx := r.Context()
	ws, err = s.options.Workspaces.Ensure(ctx, ws)
	if err != nil {
		return List{}, err
	}
	l, err := s.open(ctx, ws.ID)
	if err != nil {
		return List{}, err
	}
	var owner ledger.Owner // none: for everyone
	if ws.Caller.User != "" {
		owner = ledger.OwnerOf(ws.Caller)
		for i := range given {
			given[i].Person = ledger.PersonOf(ws.Caller)
		}
	}
	facts, err := l.Post(ctx, owner, given)
	if errors.Is(err, ledger.ErrFull) {
		return List{}, apierror.New(http.StatusRequestEntityTooLarge, "workspace_full",
			"a workspace's facts may take %d MiB of memory, and one end user's %d MiB; delete some, or use another workspace", ledger.MaxSize>>20, ledger.MaxUserSize>>20)
	}
	if err != nil {
		return List{}, err
	}
	s.options.Count("written", len(facts))
	if err := s.wantEmbeddings(ctx, l, queue.Target{Workspace: ws.ID, Address: ws.Address}); err != nil {
		s.fault(ctx, "embedding_failed", "facts get their embeddings after the next search", err)
	}
	return listOf(facts), nil
}

func checkPosted(posted []Posted, now time.Time) ([]ledger.Given, error) {
	if posted == nil || len(posted) > maxPostFacts {
		return nil, invalid(`the body must be {"facts": [{"text": "..."}]}, with at most %d facts`, maxPostFacts)
	}
	given := make([]ledger.Given, len(posted))
	for i, fact := range posted {
		switch {
		case strings.TrimSpace(fact.Text) == "":
			return nil, invalid("facts[%d].text is missing", i)
		case len(fact.Text) > maxTextBytes:
			return nil, invalid("facts[%d].text is over %d bytes; split it into several facts", i, maxTextBytes)
		case len(fact.Source) > maxSourceBytes:
			return nil, invalid("facts[%d].source is over %d bytes", i, maxSourceBytes)
		}
		given[i] = ledger.Given{Text: fact.Text, Source: fact.Source, Time: now}
		if fact.Time == "" {
			continue
		}
		// RFC 3339 allows t and z. Go reads offsets that it then cannot write.
		at, err := time.Parse(time.RFC3339, strings.ToUpper(fact.Time))
		if _, unwritable := at.MarshalJSON(); err != nil || unwritable != nil {
			return nil, invalid("facts[%d].time is %.40q; it must be RFC 3339, such as 2024-05-08T13:56:00Z", i, fact.Time)
		}
		given[i].Time = at
	}
	return given, nil
}
