package cache

import "winnow/internal/store"

// Data is spread over shards. In Redis each is one hash tag, so a conversation
// and the lists that name it change in one atomic step, even in a cluster, and
// losing a node stops only the shards that it held.
const shardCount = 64

type shard uint8

// counterShard holds all counters.
const counterShard shard = 0

func conversationShard(ref store.Ref) shard {
	return shard(conversationDigest(ref)[0] % shardCount)
}

func tableShard(table string) shard { return shard(digest(table)[0] % shardCount) }

func conversationDigest(ref store.Ref) []byte {
	return digest(string(appendField(nil, ref.Tenant)) + ref.Conversation)
}

// A shardSet has one bit for each shard.
type shardSet uint64

const allShards = ^shardSet(0)

func (s shard) set() shardSet { return 1 << s }
