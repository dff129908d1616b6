package cache

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/redis/go-redis/v9"
)

var (
	errNoMaster   = errors.New("the Sentinel watches no master of that name: correct master_name")
	errIsSentinel = errors.New("the URL names a Sentinel, not a Redis server: add master_name=NAME to the URL")
)

// A sentinelTarget holds the Sentinel settings that a Redis URL gives.
type sentinelTarget struct {
	master             string // empty if the URL names a server or a cluster
	username, password string
}

// connectBySentinel returns a client that finds the master through the Sentinels.
// Before making that client, connectBySentinel itself asks the Sentinels for the
// master's address, because the client's errors would not show whether a setting is
// wrong or a server is down.
func (s *redisStore) connectBySentinel(ctx context.Context) (c *connection, err error) {
	t := s.target
	for _, seed := range t.seeds {
		options := t.serverOptions(seed)
		options.Username, options.Password, options.DB = t.sentinel.username, t.sentinel.password, 0
		sentinel := redis.NewSentinelClient(options)
		err = s.limited(ctx, func(ctx context.Context) error {
			return sentinel.GetMasterAddrByName(ctx, t.sentinel.master).Err()
		})
		_ = sentinel.Close()
		switch {
		case err == nil:
			return &connection{client: t.failoverClient()}, nil
		case errors.Is(err, redis.Nil):
			return nil, errNoMaster
		case redis.IsAuthError(err):
			return nil, fmt.Errorf("the Sentinel refuses sentinel_username and sentinel_password: %w", err)
		}
	}
	return nil, err
}

func (t *redisTarget) failoverClient() *redis.Client {
	o := t.serverOptions("")
	return redis.NewFailoverClient(&redis.FailoverOptions{
		MasterName: t.sentinel.master, SentinelAddrs: slices.Clone(t.seeds),
		SentinelUsername: t.sentinel.username, SentinelPassword: t.sentinel.password,
		Username: o.Username, Password: o.Password, DB: o.DB, TLSConfig: o.TLSConfig,
		ClientName: o.ClientName, PoolSize: o.PoolSize, DialTimeout: o.DialTimeout,
		Protocol: o.Protocol, DisableIdentity: o.DisableIdentity,
		ContextTimeoutEnabled: o.ContextTimeoutEnabled, ReadTimeout: o.ReadTimeout, WriteTimeout: o.WriteTimeout,
		MaxRetries: o.MaxRetries, MinRetryBackoff: o.MinRetryBackoff, DialerRetries: o.DialerRetries,
	})
}
