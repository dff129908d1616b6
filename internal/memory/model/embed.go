package model

import (
	"context"
	"fmt"
	"slices"

	openai "github.com/sashabaranov/go-openai"
)

// EmbedBatch is the most inputs that the strictest common servers accept.
const EmbedBatch = 32

// Embed returns one vector for each of at most [EmbedBatch] texts, in order. It
// fails as [Client.Ask] does.
func (c *Client) Embed(ctx context.Context, purpose string, texts []string) (vectors [][]float32, err error) {
	if c.embedding == "" {
		return nil, ErrNotConfigured
	}
	err = c.call(ctx, purpose, c.embedding, func(ctx context.Context) (openai.Usage, error) {
		reply, err := c.api.Load().CreateEmbeddings(ctx, openai.EmbeddingRequest{Model: openai.EmbeddingModel(c.embedding), Input: texts})
		if err != nil {
			return reply.Usage, err
		}
		if len(reply.Data) != len(texts) {
			return reply.Usage, fmt.Errorf("%w: %d embeddings for %d texts", ErrMalformed, len(reply.Data), len(texts))
		}
		// Stable, as some servers leave out the index.
		slices.SortStableFunc(reply.Data, func(a, b openai.Embedding) int { return a.Index - b.Index })
		for _, item := range reply.Data {
			vectors = append(vectors, item.Embedding)
			if len(item.Embedding) == 0 || len(item.Embedding) != len(vectors[0]) {
				return reply.Usage, fmt.Errorf("%w: embeddings are empty or differ in length", ErrMalformed)
			}
		}
		return reply.Usage, nil
	})
	return vectors, err
}
