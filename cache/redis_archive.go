package cache

import (
	"context"
	_ "embed"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"winnow/cache/internal/chain"
	"winnow/internal/store"
)

var (
	//go:embed lua/conversation.lua
	conversationLua string
	//go:embed lua/change.lua
	changeLua string
	//go:embed lua/remove.lua
	removeLua string

	changeScript = newScript(conversationLua + changeLua)
	removeScript = newScript(conversationLua + removeLua)
)

// partHashes names the Redis hash that holds a conversation's parts of each kind.
var partHashes = [...]string{linkPart: "links", messagePart: "messages", notePart: "notes", stepPart: "steps"}

// headField is the field of a conversation's hash of links that holds the
// conversation's [head]. The name cannot clash with a link's id, because every id is
// longer.
const headField = "head"

func (s *redisStore) conversationKey(ref store.Ref, kind partKind) string {
	return s.key(conversationShard(ref), partHashes[kind], conversationDigest(ref))
}

// onConversation returns the keys and arguments that lua/conversation.lua expects. The
// given values are appended as further arguments.
func (s *redisStore) onConversation(in shard, ref store.Ref, at stamp, values ...any) scriptInput {
	id := conversationDigest(ref)
	keys := []string{
		s.key(in, "links", id), s.key(in, "messages", id), s.key(in, "notes", id), s.key(in, "steps", id), s.key(in, "deleted", id),
		s.key(in, "conversations", digest(ref.Tenant)), s.key(in, "tenants", nil),
		s.key(in, "deleted", conversationDigest(userMark(ref.Tenant, ref.UserKey()))),
	}
	started := fmt.Sprint(time.Since(at.start).Microseconds(), at.start.UnixMicro())
	common := []any{ref.Tenant, ref.Conversation, at.writer, at.ticket, milliseconds(s.retention), started}
	return scriptInput{keys, append(common, values...)}
}

func (s *redisStore) write(ctx context.Context, at stamp, changes []change, _ bool) error {
	inputs := make([]scriptInput, len(changes))
	for i, c := range changes {
		values := append(make([]any, 0, 2+4*(len(c.needs)+len(c.parts))), "", 0)
		if c.head != nil {
			values[0], values[1] = c.head.encode(), c.head.messages
		}
		for _, p := range c.needs {
			values = append(values, "HEXISTS", int(p.kind), p.key, "")
		}
		for _, p := range c.parts {
			values = append(values, commandFor(p), int(p.kind), p.key, p.value)
		}
		inputs[i] = s.onConversation(conversationShard(c.ref), c.ref, at, values...)
	}
	answers, err := s.runAll(ctx, changeScript, inputs)
	if err == nil && answers[0].Val() == int64(0) {
		return errNoParent
	}
	return err
}

func commandFor(p part) string {
	switch {
	case !p.replaces:
		return "HSETNX"
	case p.value == nil:
		return "HDEL"
	}
	return "HSET"
}

func (s *redisStore) links(ctx context.Context, ref store.Ref) (chain.Links, chain.ID, error) {
	fields, err := s.client().HGetAll(ctx, s.conversationKey(ref, linkPart)).Result()
	if err != nil {
		return nil, chain.ID{}, s.explain(err)
	}
	if len(fields) == 0 {
		return nil, chain.ID{}, store.ErrNotFound
	}
	links := chain.Links{}
	for id, link := range fields {
		links.Add([]byte(id), []byte(link))
	}
	latest, err := decodeHead([]byte(fields[headField]))
	return links, latest.id, err
}

// batchSize is the most fields that one command asks for, so that no reply blocks
// Redis for long.
const batchSize = 1000

func (s *redisStore) parts(ctx context.Context, ref store.Ref, kind partKind, keys []string) (all [][]byte, err error) {
	for keys := range slices.Chunk(keys, batchSize) {
		values, err := s.fields(ctx, s.conversationKey(ref, kind), keys)
		if err != nil {
			return nil, err
		}
		all = append(all, values...)
	}
	return all, nil
}

func (s *redisStore) allNotes(ctx context.Context, ref store.Ref, prefix string) ([]store.Row, error) {
	var escaped []byte
	for _, b := range []byte(prefix) {
		escaped = append(escaped, '\\', b)
	}
	return s.matchingParts(ctx, ref, notePart, string(escaped)+"*")
}

func (s *redisStore) stepParts(ctx context.Context, ref store.Ref, keySize int) ([]store.Row, error) {
	return s.matchingParts(ctx, ref, stepPart, strings.Repeat("?", keySize))
}

func (s *redisStore) matchingParts(ctx context.Context, ref store.Ref, kind partKind, pattern string) (rows []store.Row, err error) {
	// HSCAN may return the same field more than once.
	seen := map[string]bool{}
	for cursor := uint64(0); ; {
		var found []string
		found, cursor, err = s.client().HScan(ctx, s.conversationKey(ref, kind), cursor, pattern, batchSize).Result()
		for pair := range slices.Chunk(found, 2) {
			if !seen[pair[0]] {
				seen[pair[0]], rows = true, append(rows, store.Row{Key: pair[0], Value: append([]byte{}, pair[1]...)})
			}
		}
		if err != nil || cursor == 0 {
			return rows, s.explain(err)
		}
	}
}

func (s *redisStore) remove(ctx context.Context, refs []store.Ref, at stamp) error {
	var inputs []scriptInput
	for _, ref := range refs {
		inputs = append(inputs, s.onConversation(conversationShard(ref), ref, at, milliseconds(voidFor)))
	}
	_, err := s.runAll(ctx, removeScript, inputs)
	return err
}

// voidUser records the deletion in every shard. The user's conversations may be in any
// shard, and the script that writes a conversation can look for the deletion only in
// that conversation's shard.
func (s *redisStore) voidUser(ctx context.Context, tenant, userKey string, at stamp) ([]string, error) {
	var inputs []scriptInput
	for in := range shard(shardCount) {
		inputs = append(inputs, s.onConversation(in, userMark(tenant, userKey), at, milliseconds(voidFor)))
	}
	if _, err := s.runAll(ctx, removeScript, inputs); err != nil {
		return nil, err
	}
	ids, err := s.conversationIDs(ctx, tenant)
	return slices.DeleteFunc(ids, func(id string) bool { return !strings.HasSuffix(id, "~"+userKey) }), err
}

// conversationIDs lists the conversations that have had a history or a step.
func (s *redisStore) conversationIDs(ctx context.Context, tenant string) ([]string, error) {
	return s.gatherNames(ctx, func(pipe redis.Pipeliner, in shard) *redis.StringSliceCmd {
		return pipe.ZRange(ctx, s.key(in, "conversations", digest(tenant)), 0, -1)
	})
}

func (s *redisStore) tenants(ctx context.Context) ([]string, error) {
	unexpired := &redis.ZRangeBy{Min: "(" + strconv.FormatInt(time.Now().UnixMilli(), 10), Max: "+inf"}
	return s.gatherNames(ctx, func(pipe redis.Pipeliner, in shard) *redis.StringSliceCmd {
		return pipe.ZRangeByScore(ctx, s.key(in, "tenants", nil), unexpired)
	})
}

func (s *redisStore) conversations(ctx context.Context, tenant string) ([]store.Conversation, error) {
	ids, err := s.conversationIDs(ctx, tenant)
	if err != nil {
		return nil, err
	}
	pipe, heads := s.client().Pipeline(), make([]*redis.SliceCmd, len(ids))
	for i, id := range ids {
		heads[i] = pipe.HMGet(ctx, s.conversationKey(store.Ref{Tenant: tenant, Conversation: id}, linkPart), headField)
	}
	if _, err := pipe.Exec(ctx); err != nil {
		return nil, s.explain(err)
	}
	var conversations []store.Conversation
	for i, id := range ids {
		// The head is absent if the conversation has expired, or if Redis has evicted
		// it.
		encoded, _ := heads[i].Val()[0].(string)
		if latest, err := decodeHead([]byte(encoded)); err == nil {
			conversations = append(conversations, latest.conversation(id))
		}
	}
	return conversations, nil
}
