package cache

import (
	"context"
	"crypto/sha1"
	"encoding/hex"
	"errors"
	"fmt"
	"log/slog"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"

	"winnow/internal/store"
)

// A redisStore keeps everything in a Redis server or cluster. Each write to one
// conversation or one table is a single atomic script, on the keys of one shard. A call
// that writes to several conversations runs a script for each.
type redisStore struct {
	target    *redisTarget
	retention time.Duration
	readOnly  bool
	logger    *slog.Logger

	// connection is nil until Redis first answers a probe. Until then, the breaker lets
	// no call through.
	connection atomic.Pointer[connection]
	// If "stale" is set, the next probe makes a new Redis client. The flag has no
	// effect if Redis is a cluster.
	stale atomic.Bool
}

// A connection holds a Redis client. The client is not embedded in the struct, because
// the compiler would then generate a wrapper for each of the client's hundreds of
// methods.
type connection struct {
	client redis.UniversalClient
	// The field "cluster" is nil unless Redis is a cluster.
	cluster *redis.ClusterClient
}

func openRedis(location string, options Options) (store.Store, error) {
	target, err := parseRedisURL(location)
	if err != nil {
		return nil, fmt.Errorf("reading the store's URL: %w", err)
	}
	s := &redisStore{target: target, retention: options.Retention, readOnly: options.ReadOnly, logger: options.Logger}
	clientLog.follow(s)
	down, err := s.probe(context.Background())
	if err != nil && (options.ReadOnly || isMistake(err)) {
		return nil, errors.Join(fmt.Errorf("opening the store %s: %w", s, err), s.Close())
	}
	g := newGuard(s, options)
	g.breaker.record(down, err)
	return g, nil
}

func (s *redisStore) String() string { return s.target.name }

func (s *redisStore) Close() error {
	clientLog.current.CompareAndSwap(s, nil)
	if c := s.connection.Load(); c != nil {
		return c.client.Close()
	}
	return nil
}

func (s *redisStore) client() redis.UniversalClient { return s.connection.Load().client }

// key returns the name of a Redis key in a shard. A name that a user chose, such as a
// conversation's id, appears in the key only as a digest.
func (s *redisStore) key(in shard, kind string, digest []byte) string {
	key := s.target.prefix + ":v" + strconv.Itoa(redisFormat) + ":{" + strconv.Itoa(int(in)) + "}:" + kind
	if digest == nil {
		return key
	}
	return key + ":" + hex.EncodeToString(digest)
}

// milliseconds converts a retention period for Redis. It rounds up, because a very
// short period would otherwise become zero, which means for ever.
func milliseconds(keep time.Duration) int64 {
	if keep%time.Millisecond == 0 {
		return keep.Milliseconds()
	}
	return keep.Milliseconds() + 1
}

// A script is Lua that Redis runs atomically.
//
// When Redis is full, winnow wants scripts that add data to be refused. But Redis
// checks its memory limit only at a script's first write, and only if that write adds
// data. If a script begins with a removal, the whole script runs even when Redis is
// full. So an ordinary write must not begin with a removal. Deletions do begin with a
// removal on purpose, because they must work when Redis is full: see lua/remove.lua and
// lua/write.lua.
type script struct {
	source, hash string
	// The field "once" is set if running the script twice would do harm.
	once bool
}

func newScript(source string) script {
	hash := sha1.Sum([]byte(source))
	return script{source: source, hash: hex.EncodeToString(hash[:])}
}

func (s script) atMostOnce() script {
	s.once = true
	return s
}

// A scriptCall is a command that runs a script. The Redis client normally sends a
// command again if the reply is lost. If the field "once" is set, the NoRetry method
// tells the client not to do so.
type scriptCall struct {
	*redis.Cmd
	once bool
}

func (c scriptCall) NoRetry() bool { return c.once }

// A scriptInput is the keys and the values of one run of a script.
type scriptInput struct {
	keys   []string
	values []any
}

func (in scriptInput) command(ctx context.Context, name, script string) *redis.Cmd {
	arguments := append(make([]any, 0, 3+len(in.keys)+len(in.values)), name, script, len(in.keys))
	for _, key := range in.keys {
		arguments = append(arguments, key)
	}
	command := redis.NewCmd(ctx, append(arguments, in.values...)...)
	command.SetFirstKeyPos(3)
	return command
}

func (s *redisStore) run(ctx context.Context, script script, keys []string, values ...any) *redis.Cmd {
	send := func(name, text string) *redis.Cmd {
		command := scriptInput{keys, values}.command(ctx, name, text)
		command.SetErr(s.explain(s.client().Process(ctx, scriptCall{command, script.once})))
		return command
	}
	if command := send("evalsha", script.hash); !redis.HasErrorPrefix(command.Err(), "NOSCRIPT") {
		return command
	}
	return send("eval", script.source)
}

// runAll runs a script on each input in one round trip. The script must be safe to run twice.
func (s *redisStore) runAll(ctx context.Context, script script, inputs []scriptInput) ([]*redis.Cmd, error) {
	pipe, answers := s.client().Pipeline(), make([]*redis.Cmd, len(inputs))
	for i, input := range inputs {
		answers[i] = input.command(ctx, "evalsha", script.hash)
		// Process cannot fail here, because it only queues the command.
		_ = pipe.Process(ctx, answers[i])
	}
	_, err := pipe.Exec(ctx)
	if !redis.HasErrorPrefix(err, "NOSCRIPT") {
		return answers, s.explain(err)
	}
	for i, input := range inputs {
		if answers[i].Err() != nil {
			answers[i] = s.run(ctx, script, input.keys, input.values...)
		}
		if err := answers[i].Err(); err != nil {
			return nil, err
		}
	}
	return answers, nil
}

// fields reads the named fields of a Redis hash. The value of an absent field is nil.
func (s *redisStore) fields(ctx context.Context, key string, names []string) ([][]byte, error) {
	replies, err := s.client().HMGet(ctx, key, names...).Result()
	values := make([][]byte, len(replies))
	for i, reply := range replies {
		if text, present := reply.(string); present {
			values[i] = append([]byte{}, text...)
		}
	}
	return values, s.explain(err)
}

// gatherNames sends one command to each shard, all in one round trip. The function
// "ask" builds each command. gatherNames returns all the names in the replies.
func (s *redisStore) gatherNames(ctx context.Context, ask func(redis.Pipeliner, shard) *redis.StringSliceCmd) ([]string, error) {
	pipe, commands := s.client().Pipeline(), make([]*redis.StringSliceCmd, shardCount)
	for in := range shard(shardCount) {
		commands[in] = ask(pipe, in)
	}
	if _, err := pipe.Exec(ctx); err != nil {
		return nil, s.explain(err)
	}
	var names []string
	for _, command := range commands {
		names = append(names, command.Val()...)
	}
	return names, nil
}

// A redisError is an error of the Redis client, with any password removed from its
// text.
type redisError struct {
	text  string
	cause error
}

func (e *redisError) Error() string { return e.text }
func (e *redisError) Unwrap() error { return e.cause }

func (s *redisStore) explain(err error) error {
	if err == nil {
		return nil
	}
	explained := &redisError{s.target.redact(err.Error()), err}
	switch {
	case redis.HasErrorPrefix(err, "MOVED"), redis.IsReadOnlyError(err):
		// The server has joined a cluster, or has become a read-only copy of another
		// server.
		s.stale.Store(true)
	case redis.IsOOMError(err):
		return fmt.Errorf("%w: raise Redis's maxmemory, or lower --retention (%w)", errFull, explained)
	case redis.HasErrorPrefix(err, "MISCONF"):
		return fmt.Errorf("%w: Redis cannot write to its disk (%w)", errFull, explained)
	}
	return explained
}

// go-redis has one logger for the whole process. Its lines go to the logger of the
// store that was opened last. They are logged at the debug level, because the breaker
// already reports each fault once.
var clientLog redisLog

type redisLog struct {
	install sync.Once
	current atomic.Pointer[redisStore]
}

func (l *redisLog) follow(s *redisStore) {
	l.current.Store(s)
	l.install.Do(func() { redis.SetLogger(l) })
}

func (l *redisLog) Printf(ctx context.Context, format string, values ...any) {
	if s := l.current.Load(); s != nil {
		s.logger.DebugContext(ctx, "redis client", "detail", s.target.redact(fmt.Sprintf(format, values...)))
	}
}
