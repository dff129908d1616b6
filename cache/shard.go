package cache

import "winnow/internal/store"

// Data is spread over shards. In Redis, the keys of a shard share a hash tag, so a
// cluster keeps them on one node. One atomic script can therefore change both a
// conversation and the indexes that list it. If a node is lost, only the shards on that
// node stop working.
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
