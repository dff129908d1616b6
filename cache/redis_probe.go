package cache

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/redis/go-redis/v9"
)

// probeLimit is how long Redis may take to answer before it counts as failing.
const probeLimit = time.Second

var errClusterDB = errors.New("a cluster has only database 0: take the number out of the URL")

// isMistake reports whether an error comes from a wrong setting, so that waiting for
// Redis would not help.
func isMistake(err error) bool {
	var format formatError
	var certificate *tls.CertificateVerificationError
	return errors.As(err, &format) || errors.As(err, &certificate) || errors.Is(err, errClusterDB) ||
		errors.Is(err, errNoMaster) || errors.Is(err, errIsSentinel) ||
		redis.IsAuthError(err) || redis.IsPermissionError(err) ||
		strings.Contains(err.Error(), "DB index is out of range") || strings.Contains(err.Error(), "without any password configured")
}

// probe checks every shard, and returns the shards that fail.
//
// If Redis is not a cluster and the last probe failed, probe makes a new client. The
// old client could be delayed by its dead connections and its failed attempts to
// connect. Making a new client also reveals whether the server has joined a cluster. A
// cluster's client is never replaced, because that client has learned of nodes that the
// URL does not name, and a new client would not know those nodes.
func (s *redisStore) probe(ctx context.Context) (shardSet, error) {
	current := s.connection.Load()
	if current == nil || current.cluster == nil && s.stale.Load() {
		fresh, err := s.connect(ctx)
		if err != nil {
			return allShards, err
		}
		s.connection.Store(fresh)
		if current != nil {
			_ = current.client.Close()
		}
		current = fresh
	}
	down, err := s.check(ctx, current)
	s.stale.Store(err != nil)
	return down, err
}

var errNoAnswer = fmt.Errorf("no answer in %v", probeLimit)

// The method "limited" runs one part of a probe, and returns within probeLimit even if
// that part has not finished.
func (s *redisStore) limited(ctx context.Context, step func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, probeLimit)
	defer cancel()
	done := make(chan error, 1)
	go func() { done <- step(ctx) }()
	select {
	case err := <-done:
		if deadline, _ := ctx.Deadline(); err == nil || time.Now().Before(deadline) {
			return s.explain(err)
		}
	case <-ctx.Done():
	}
	return errNoAnswer
}

// connect tries the addresses in the URL in turn, until a server answers. It returns a
// cluster's client if that server is part of a cluster, and otherwise a client of that
// server alone.
func (s *redisStore) connect(ctx context.Context) (c *connection, err error) {
	if s.target.sentinel.master != "" {
		return s.connectBySentinel(ctx)
	}
	for _, seed := range s.target.seeds {
		server := redis.NewClient(s.target.serverOptions(seed))
		var inCluster atomic.Bool
		err = s.limited(ctx, func(ctx context.Context) error {
			clustered, err := isClustered(ctx, server)
			inCluster.Store(clustered)
			return err
		})
		if err == nil && !inCluster.Load() {
			return &connection{client: server}, nil
		}
		_ = server.Close()
		if err == nil {
			cluster := s.target.clusterClient()
			return &connection{cluster, cluster}, nil
		}
		if isMistake(err) {
			break
		}
	}
	return nil, err
}

func isClustered(ctx context.Context, server *redis.Client) (bool, error) {
	var refusal redis.Error
	switch err := server.Do(ctx, "cluster", "slots").Err(); {
	case err == nil:
		return true, nil
	case strings.Contains(err.Error(), "SELECT is not allowed in cluster mode"):
		return false, errClusterDB
	case server.Options().TLSConfig == nil && (errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET)):
		return false, fmt.Errorf("%w (if it needs TLS, begin the URL with rediss://)", err)
	case errors.As(err, &refusal) && !redis.IsLoadingError(err):
		// The server refused the command, so it is either a single Redis server or a
		// proxy that hides a cluster. If the server refuses all other commands too,
		// [redisStore.check] reports why.
		return false, nil
	default:
		return false, err
	}
}

// check reads the key that holds the store's format number. In a cluster, check also
// reads a key from every shard. It returns the shards that are failing.
func (s *redisStore) check(ctx context.Context, c *connection) (down shardSet, cause error) {
	var formatErr error
	var errs [shardCount]error
	var checks sync.WaitGroup
	checks.Go(func() {
		formatErr = s.limited(ctx, func(ctx context.Context) error { return s.checkFormat(ctx, c) })
	})
	if c.cluster != nil {
		for in := range shard(shardCount) {
			checks.Go(func() {
				errs[in] = s.limited(ctx, func(ctx context.Context) error { return c.client.Exists(ctx, s.key(in, "tenants", nil)).Err() })
			})
		}
	}
	checks.Wait()
	if formatErr != nil && (c.cluster == nil || isMistake(formatErr)) {
		return allShards, formatErr
	}
	for in, err := range errs {
		if err != nil {
			down, cause = down|shard(in).set(), err
		}
	}
	if down != 0 {
		// A Redis replica may have taken over from the node that failed, so the client
		// reads the cluster's layout again.
		c.cluster.ReloadState(ctx)
	}
	return down, cause
}

func (s *redisStore) checkFormat(ctx context.Context, c *connection) error {
	key, ours := s.target.prefix+":format", strconv.Itoa(redisFormat)
	switch format, err := c.client.Get(ctx, key).Result(); {
	case errors.Is(err, redis.Nil):
		if !s.readOnly {
			// The error is ignored, because a full Redis refuses this write and must
			// still serve reads. The data is safe without the format key: the name of
			// every other key holds the format's number too, so no release can misread
			// the data.
			c.client.SetNX(ctx, key, ours, 0)
		}
	case redis.HasErrorPrefix(err, "unknown command") && c.client.Do(ctx, "sentinel", "masters").Err() == nil:
		return errIsSentinel
	case err != nil:
		return err
	case format != ours:
		return formatError{format, redisFormat}
	}
	return nil
}
