package session

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/klauspost/compress/zstd"

	"winnow/internal/base/bounded"
	"winnow/internal/base/rawjson"
	"winnow/internal/history"
	"winnow/internal/history/recall"
	"winnow/internal/store"
	"winnow/internal/wire/formats"
)

// A client that compacts its own history first asks the model for a summary, and then
// sends that summary in place of the history. The request for the summary holds exactly
// the messages that are replaced. An earlier request might hold other messages, such as
// turns that the person has since undone, or another task. So winnow stores the history
// of the request for the summary, and attaches that history to the next summary that
// appears in the same named conversation. If winnow did not see the request for a
// summary, the model cannot recall what that summary replaced.

// summaryPrompts are phrases by which winnow recognises a client's request for a
// summary. They appear in the request's last message.
var summaryPrompts = []string{
	"Your task is to create a detailed summary of",       // Claude Code
	"You are performing a CONTEXT CHECKPOINT COMPACTION", // Codex
}

// When opencode and pi ask for a summary, they write the whole history into a single
// message. transcriptEnd marks the end of that history.
const transcriptEnd = "</conversation>"

// summaryOpenings are the first words of the messages in which known clients give a
// summary.
var summaryOpenings = []string{
	"This session is being continued from a previous conversation that ran out of context", // Claude Code
	"Another language model started to solve this problem and produced a summary",          // Codex
	"The conversation history before this point was compacted into the following summary",  // pi
	summaryQuestion,
}

// summaryQuestion is what opencode asks. The model's answer to it is the summary.
const summaryQuestion = "What did we do so far?"

// winnow adds one of these notices to a summary whose history can be recalled. The
// first is for the recall tools, and the second for the one-line form.
const (
	SummaryNotice     = "[winnow: the messages that this summary replaced are kept. _recall_meta searches them, and _recall gives their exact text.]"
	SummaryLineNotice = "[winnow: the messages that this summary replaced are kept. To search them, reply with only the line: _recall_meta some words. For the exact text of one, reply with only: _recall §id]"
)

// AsksForSummary reports whether a history ends with a client's request to summarise it.
func AsksForSummary(h *history.History) bool {
	for _, m := range slices.Backward(h.Messages) {
		switch {
		case m.AsksSummary:
			return true
		case m.Role == history.User:
			text := m.Text()
			return slices.ContainsFunc(summaryPrompts, func(prompt string) bool { return strings.Contains(text, prompt) }) ||
				len(h.Units) == 0 && strings.Contains(text, transcriptEnd)
		case m.Role != history.Operator:
			return false
		}
	}
	return false
}

var opensSummary = history.NewDerived(func(m *history.Message) bool {
	text := strings.TrimSpace(m.Text())
	return slices.ContainsFunc(summaryOpenings, func(opening string) bool { return strings.HasPrefix(text, opening) })
})

// findSummary looks for a client's summary among the messages before the model's first
// turn. It returns the index of the message that opens the summary, and the key of the
// summary's note in the store. The index is -1 if there is no summary.
func findSummary(h *history.History) (at int, key string) {
	for i, m := range slices.Backward(h.Messages[:h.Head]) {
		if !m.Summary && (m.Role != history.User || !opensSummary.Of(m)) {
			continue
		}
		if !m.Summary && strings.TrimSpace(m.Text()) == summaryQuestion {
			if i+1 == len(h.Messages) {
				continue
			}
			m = h.Messages[i+1]
		}
		return i, "summary " + pointName(m.Sum)
	}
	return -1, ""
}

// A conversation has three sorts of notes of summaryKind. The first sort holds a
// replacedHistory. The second is the single note under askedKey, which holds the key of
// the history that is still waiting for its summary. The third sort links a summary to
// the key of the history that the summary replaced.
const (
	summaryKind = "summary1"
	askedKey    = "asked"

	// summaryWait is how long a recall waits for the store to return the replaced
	// histories.
	summaryWait = 5 * time.Second
	// maxReplaced limits the bytes of replaced histories that one recall reads. There can
	// be several such histories, because a replaced history may itself begin with an
	// earlier summary.
	maxReplaced = 128 << 20
)

type replacedHistory struct {
	Format   string `json:"format"`
	Messages []byte `json:"messages"` // a JSON array, in zstd
}

// Summaries keeps the histories that clients' summaries have replaced. It is safe
// for concurrent use.
type Summaries struct {
	notes store.Notes
	// offered remembers the summaries whose history is known to be stored, so that recall
	// is still offered for them while the store is failing.
	offered *bounded.Cache[address, bool]
}

// NewSummaries returns a Summaries that keeps the histories in the store, as notes.
func NewSummaries(notes store.Notes) *Summaries {
	return &Summaries{notes: notes, offered: bounded.New[address, bool](1 << 20)}
}

// Asked returns notes that hold the history of a request for a summary. The caller
// stores them once the upstream has answered that request.
func (s *Summaries) Asked(ref store.Ref, format string, h *history.History) []store.Note {
	var elements [][]byte
	for _, element := range h.Elements() {
		elements = append(elements, element.Raw)
	}
	packed, _ := json.Marshal(replacedHistory{format, zstd.EncodeTo(nil, rawjson.Array(elements...))}) // strings and bytes always encode
	key := "history " + pointName(h.Chain()[len(h.Units)])
	return []store.Note{{Ref: ref, Kind: summaryKind, Key: key, Value: packed}, {Ref: ref, Kind: summaryKind, Key: askedKey, Value: []byte(key)}}
}

// A ClientSummary is a summary that a client has sent in place of earlier messages.
// winnow lets the model recall those messages.
type ClientSummary struct {
	// At is the index of the message that opens the summary.
	At int
	// Notes link the summary to its history, and the caller must store them. They are set
	// only when winnow first sees the summary.
	Notes []store.Note
}

// Find returns the client's summary in a history. It returns nil if there is no summary,
// or if winnow did not see the request that asked for the summary. If the store fails,
// Find still returns the summary: an earlier request may have been offered the recall
// tools, and those tools must then stay.
func (s *Summaries) Find(ctx context.Context, ref store.Ref, h *history.History) (*ClientSummary, error) {
	at, key := findSummary(h)
	if at < 0 {
		return nil, nil
	}
	found := &ClientSummary{At: at}
	if _, known := s.offered.Get(address{ref, key}); known {
		return found, nil
	}
	ctx, cancel := context.WithTimeout(ctx, patientTimeout)
	defer cancel()
	values, err := s.notes.Notes(ctx, ref, summaryKind, []string{key, askedKey})
	switch {
	case err != nil:
		return found, fmt.Errorf("looking for a summary's history: %w", err)
	case values[0] != nil:
		s.offered.Put(address{ref, key}, true, len(ref.Conversation)+len(key))
	case values[1] != nil:
		found.Notes = []store.Note{{Ref: ref, Kind: summaryKind, Key: key, Value: values[1]}, {Ref: ref, Kind: summaryKind, Key: askedKey}}
	default:
		return nil, nil
	}
	return found, nil
}

// Replaced returns the messages that a history's summary replaced, oldest first. If
// those messages begin with an earlier summary, the messages that the earlier summary
// replaced are included too. Replaced leaves out what the store cannot give.
func (s *Summaries) Replaced(ctx context.Context, ref store.Ref, h *history.History) (messages []*history.Message) {
	ctx, cancel := context.WithTimeout(ctx, summaryWait)
	defer cancel()
	seen := map[string]bool{}
	for room := maxReplaced; room > 0; {
		at, key := findSummary(h)
		if at < 0 || seen[key] {
			break
		}
		seen[key] = true
		var size int
		if h, size = s.historyOf(ctx, ref, key); h == nil {
			break
		}
		messages, room = slices.Concat(h.Messages, messages), room-size
	}
	return messages
}

func (s *Summaries) historyOf(ctx context.Context, ref store.Ref, summary string) (_ *history.History, size int) {
	name, err := s.notes.Notes(ctx, ref, summaryKind, []string{summary})
	if err != nil || name[0] == nil {
		return nil, 0
	}
	packed, err := s.notes.Notes(ctx, ref, summaryKind, []string{string(name[0])})
	var stored replacedHistory
	if err != nil || json.Unmarshal(packed[0], &stored) != nil {
		return nil, 0
	}
	list, err := zstd.DecodeTo(nil, stored.Messages)
	if err != nil {
		return nil, 0
	}
	transcript := store.Transcript{Format: stored.Format}
	for _, element := range rawjson.Value(list).Elements() {
		transcript.Messages = append(transcript.Messages, element)
	}
	h, _ := formats.History(transcript) // nil after an error
	return h, len(list)
}

// namesRecall reports whether the history has a summary that was made by the provider
// and that names winnow's recall tool. A request with such a summary must still declare
// the recall tool.
func namesRecall(h *history.History) bool {
	return len(h.Messages) > 0 && h.Messages[0].Ignored && slices.ContainsFunc(h.Messages, func(m *history.Message) bool {
		return m.Restarts && bytes.Contains(m.Raw, []byte(`"`+recall.TextTool+`"`))
	})
}
