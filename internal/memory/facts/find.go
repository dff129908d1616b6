package facts

import (
	"context"
	"strings"
	"sync"
	"time"

	"winnow/internal/memory/facts/ledger"
	"winnow/internal/memory/facts/prompts"
	"winnow/internal/memory/facts/queue"
	"winnow/internal/memory/facts/search"
	"winnow/internal/memory/facts/words"
	"winnow/internal/memory/workspace"
)

const (
	// questionBytes is how much of a long message's start, and of its end, is searched for.
	questionBytes = 1000
	minCandidates = 200
	// shortFact is the tokens of about the shortest useful fact.
	shortFact = 4
)

// find returns candidates for an answer of maxTokens, best first. The models get
// half of the deadline; what they have not given by then is done without.
func (s *Service) find(ctx context.Context, l *ledger.Ledger, ws workspace.Workspace, reader ledger.Reader, question string, maxTokens int) []*ledger.Fact {
	if len(l.Latest(reader, ledger.Active, 1)) == 0 {
		return nil
	}
	if len(question) > 2*questionBytes {
		question = words.Opening(question, questionBytes) + "\n" + strings.ToValidUTF8(question[len(question)-questionBytes:], "")
	}
	asker, now := speakerOf(ws.Caller), time.Now().UTC()
	q := search.Plan(question, asker, now)
	limited, cancel := context.WithTimeout(ctx, s.options.Settings.Deadline/2)
	defer cancel()
	var embedding sync.WaitGroup
	var vector []float32
	if s.options.Model.EmbeddingModel() != "" {
		embedding.Go(func() { vector = s.embedQuestion(limited, l, ws, question) })
	}
	if s.options.Model.CanChat() {
		var err error
		if q, err = prompts.Plan(limited, s.options.Model, q, question, asker, now); err != nil {
			s.fault(ctx, "plan_failed", "a search for facts is planned by rules", err)
		}
	}
	embedding.Wait()
	q.Vector = vector
	return l.Search(reader, q, max(maxTokens/shortFact, minCandidates))
}

func (s *Service) embedQuestion(ctx context.Context, l *ledger.Ledger, ws workspace.Workspace, question string) []float32 {
	// Facts from before the model was set or changed have no job yet.
	if len(l.Unembedded(1)) > 0 && s.queue.Admit(ctx, queue.Target{Workspace: ws.ID, Address: ws.Address}, time.Now()) == nil {
		signal(s.wake)
	}
	vectors, err := s.options.Model.Embed(ctx, "embedding", []string{words.Opening(question, embedBytes)})
	if err != nil {
		s.fault(ctx, "embedding_failed", "a search for facts goes without embeddings", err)
		return nil
	}
	return vectors[0]
}

// fill takes facts in order, passing over each that no longer fits.
func fill(facts []*ledger.Fact, room int, cost func(*ledger.Fact) int) []*ledger.Fact {
	var taken []*ledger.Fact
	for _, fact := range facts {
		if fact.Tokens > room {
			continue
		}
		if tokens := cost(fact); tokens <= room {
			taken, room = append(taken, fact), room-tokens
		}
	}
	return taken
}

func readerIn(ws workspace.Workspace) ledger.Reader {
	return ledger.Reader{Owner: ledger.OwnerOf(ws.Caller), Client: ws.Caller.Name, Shared: ws.Share, Operator: ws.Role == workspace.Operator}
}
