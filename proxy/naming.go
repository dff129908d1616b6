package proxy

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net/http"

	"winnow/internal/history"
	"winnow/internal/store"
	"winnow/internal/web/caller"
	"winnow/internal/wire"
)

// A place says which conversation a request belongs to. The conversation decides where
// the request is stored, where its session is looked up, and which arm of an experiment
// applies. A wrong place cannot bring another conversation's session into a view,
// because a session applies only to a history that begins with the same messages.
type place struct {
	ref store.Ref
	// family decides the arm of an experiment. Unnamed conversations have the same family
	// if they begin with the same user messages and have the same prompt_cache_key.
	family store.Ref
	// notes are stored with the history, so that later requests can find an unnamed
	// conversation.
	notes []store.Note
	// aside marks a side request, which no later request continues. A side request reads
	// the main conversation's journal but writes nothing to it. The side request's history
	// is not saved as a conversation. If the request asks for a summary, its history is
	// still kept for recall: see [dialogue.keepSummarised].
	aside bool
	named bool // the client gave the name
}

// The method "place" works out which conversation a request belongs to.
func (p *Proxy) place(x *exchange, request *wire.Request) (place, error) {
	name := x.r.Header.Get(headerConversation)
	if given, _ := caller.SplitID(name); clip(given) != given {
		return place{}, invalidHeader("%s must be UTF-8 of at most %d bytes", headerConversation, maxName)
	}
	if name == "" {
		name = sessionName(x.r.Header)
		if clip(name) != name {
			name = openingName(name, request)
		}
	}
	if name != "" {
		ref := x.caller.Conversation(name)
		if isAside(x.r.Header, request) {
			given, _ := caller.SplitID(name)
			return place{ref: x.caller.Conversation(given + asideSuffix), family: ref, aside: true, named: true}, nil
		}
		return place{ref: ref, family: ref, named: true}, nil
	}

	opening := openingName("", request)
	family := x.caller.Conversation(opening)
	branch, notes, err := p.archive.lineage.Place(x.ctx, family, request.History, x.alone())
	x.faults.noteStore(err)
	return place{ref: x.caller.Conversation(opening + branch), family: family, notes: notes}, nil
}

// journalRef returns the conversation whose journal applies.
func (p place) journalRef() store.Ref {
	if p.aside {
		return p.family
	}
	return p.ref
}

// sessionName returns what an agent calls its conversation, or "".
func sessionName(header http.Header) string {
	session := cmp.Or(claudeSession(header), header.Get(headerSession), header.Get("Session-Id"), header.Get("Session_id"))
	// Codex's subagents share its session, and each has a thread of its own.
	if thread := header.Get("Thread-Id"); session != "" && thread != "" && thread != session {
		return session + "." + thread
	}
	return session
}

// isSubagent reports whether a request is from a subagent of Claude Code or Codex.
func isSubagent(header http.Header) bool {
	thread := header.Get("Thread-Id")
	return header.Get(headerClaudeAgent) != "" || thread != "" && thread != cmp.Or(header.Get("Session-Id"), header.Get("Session_id"))
}

// openingName returns a hash of how a history begins.
func openingName(session string, request *wire.Request) string {
	h := request.History
	opening := fmt.Appendf(nil, "%q%q", session, request.CacheKey)
	for _, m := range h.Messages[:h.Head] {
		if m.Role == history.User {
			opening = append(opening, m.Sum[:]...)
		}
	}
	return shortHash(opening)
}

func shortHash(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:12])
}
