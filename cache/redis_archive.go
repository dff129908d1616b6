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
	"golang.org/x/sync/errgroup"

	"winnow/cache/internal/chain"
	"winnow/internal/history"
	"winnow/internal/store"
)

var (
	//go:embed lua/conversation.lua
	conversationLua string
	//go:embed lua/append.lua
	appendLua string
	//go:embed lua/remove.lua
	removeLua string
	//go:embed lua/put_note.lua
	putNoteLua string
	//go:embed lua/append_step.lua
	appendStepLua string

	appendScript     = newScript(conversationLua + appendLua)
	appendStepScript = newScript(conversationLua + appendStepLua)
	removeScript     = newScript(conversationLua + removeLua)
	putNoteScript    = newScript(conversationLua + putNoteLua)
)

// headField is in a conversation's hash of links. No link's id is as short.
const headField = "head"

func (s *redisStore) conversationKey(ref store.Ref, kind string) string {
	return s.key(conversationShard(ref), kind, conversationDigest(ref))
}

func (s *redisStore) runOnConversation(ctx context.Context, script script, ref store.Ref, at stamp, values ...any) *redis.Cmd {
	return s.runInShard(ctx, script, conversationShard(ref), ref, at, values...)
}

// runInShard gives a script what lua/conversation.lua expects.
func (s *redisStore) runInShard(ctx context.Context, script script, in shard, ref store.Ref, at stamp, values ...any) *redis.Cmd {
	id := conversationDigest(ref)
	keys := []string{
		s.key(in, "links", id), s.key(in, "messages", id), s.key(in, "notes", id), s.key(in, "steps", id), s.key(in, "deleted", id),
		s.key(in, "conversations", digest(ref.Tenant)), s.key(in, "tenants", nil),
		s.key(in, "deleted", conversationDigest(userMark(ref.Tenant, ref.UserKey()))),
	}
	started := fmt.Sprint(time.Since(at.start).Microseconds(), at.start.UnixMicro())
	common := []any{ref.Tenant, ref.Conversation, at.writer, at.ticket, milliseconds(s.retention), started}
	return s.run(ctx, script, keys, append(common, values...)...)
}

func (s *redisStore) append(ctx context.Context, ref store.Ref, add addition) error {
	values := append(make([]any, 0, 4+2*len(add.messages)), parentField(add.parent), add.head.id[:], add.link, add.head.encode())
	for _, m := range add.messages {
		values = append(values, m.RawSum[:], m.Raw)
	}
	return linked(s.runOnConversation(ctx, appendScript, ref, add.head.stamp, values...))
}

func (s *redisStore) appendStep(ctx context.Context, ref store.Ref, add stepAddition) error {
	values := []any{add.history[:], parentField(add.parent), add.list[:], add.link, add.name, add.record}
	for _, piece := range add.pieces {
		values = append(values, piece.Sum[:], piece.Bytes)
	}
	return linked(s.runOnConversation(ctx, appendStepScript, ref, add.stamp, values...))
}

func parentField(parent chain.ID) []byte {
	if parent == (chain.ID{}) {
		return nil
	}
	return parent[:]
}

// linked reads the answer of a script that stores a link.
func linked(answer *redis.Cmd) error {
	stored, err := answer.Bool()
	if err == nil && !stored {
		return errNoParent
	}
	return err
}

func (s *redisStore) steps(ctx context.Context, ref store.Ref) ([]store.Row, error) {
	return s.allFields(ctx, s.conversationKey(ref, "steps"), "")
}

func (s *redisStore) links(ctx context.Context, ref store.Ref) (chain.Links, chain.ID, error) {
	fields, err := s.client().HGetAll(ctx, s.conversationKey(ref, "links")).Result()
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

func (s *redisStore) messages(ctx context.Context, ref store.Ref, sums []history.Sum) ([][]byte, error) {
	const batch = 1000 // keeps one reply from holding Redis up
	var messages [][]byte
	for sums := range slices.Chunk(sums, batch) {
		names := make([]string, len(sums))
		for i := range sums {
			names[i] = string(sums[i][:])
		}
		values, err := s.fields(ctx, s.conversationKey(ref, "messages"), names)
		if err != nil {
			return nil, err
		}
		messages = append(messages, values...)
	}
	return messages, nil
}

func (s *redisStore) remove(ctx context.Context, ref store.Ref, at stamp) error {
	return s.runOnConversation(ctx, removeScript, ref, at, milliseconds(voidFor)).Err()
}

// markEverywhere puts a mark in each shard, since a script reads only its own.
func (s *redisStore) markEverywhere(ctx context.Context, mark store.Ref, at stamp) error {
	var marking errgroup.Group
	marking.SetLimit(8)
	for in := range shard(shardCount) {
		marking.Go(func() error { return s.runInShard(ctx, removeScript, in, mark, at, milliseconds(voidFor)).Err() })
	}
	return marking.Wait()
}

func (s *redisStore) tenants(ctx context.Context) ([]string, error) {
	unexpired := &redis.ZRangeBy{Min: "(" + strconv.FormatInt(time.Now().UnixMilli(), 10), Max: "+inf"}
	return s.gatherNames(ctx, func(pipe redis.Pipeliner, in shard) *redis.StringSliceCmd {
		return pipe.ZRangeByScore(ctx, s.key(in, "tenants", nil), unexpired)
	})
}

func (s *redisStore) conversations(ctx context.Context, tenant string) ([]store.Conversation, error) {
	ids, err := s.gatherNames(ctx, func(pipe redis.Pipeliner, in shard) *redis.StringSliceCmd {
		return pipe.ZRange(ctx, s.key(in, "conversations", digest(tenant)), 0, -1)
	})
	if err != nil {
		return nil, err
	}
	pipe, heads := s.client().Pipeline(), make([]*redis.SliceCmd, len(ids))
	for i, id := range ids {
		heads[i] = pipe.HMGet(ctx, s.conversationKey(store.Ref{Tenant: tenant, Conversation: id}, "links"), headField)
	}
	if _, err := pipe.Exec(ctx); err != nil {
		return nil, s.explain(err)
	}
	var conversations []store.Conversation
	for i, id := range ids {
		encoded, _ := heads[i].Val()[0].(string) // absent once it has expired or been evicted
		if latest, err := decodeHead([]byte(encoded)); err == nil {
			conversations = append(conversations, latest.conversation(id))
		}
	}
	return conversations, nil
}

func (s *redisStore) putNotes(ctx context.Context, ref store.Ref, at stamp, notes []store.Row) error {
	var values []any
	for _, note := range notes {
		values = append(values, note.Key, markedValue(note))
	}
	return s.runOnConversation(ctx, putNoteScript, ref, at, values...).Err()
}

func (s *redisStore) notes(ctx context.Context, ref store.Ref, names []string) ([][]byte, error) {
	return s.fields(ctx, s.conversationKey(ref, "notes"), names)
}

func (s *redisStore) allNotes(ctx context.Context, ref store.Ref, prefix string) ([]store.Row, error) {
	return s.allFields(ctx, s.conversationKey(ref, "notes"), prefix)
}

func (s *redisStore) allFields(ctx context.Context, key, prefix string) (rows []store.Row, err error) {
	fields, err := s.client().HGetAll(ctx, key).Result()
	for name, value := range fields {
		if strings.HasPrefix(name, prefix) {
			rows = append(rows, store.Row{Key: name, Value: append([]byte{}, value...)})
		}
	}
	return rows, s.explain(err)
}
