package main

import (
	"context"
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"winnow/internal/testkit/child"
	"winnow/internal/testkit/proxytest"
)

// A shape is an awkward history, at a size and at four times that.
type shape struct {
	name string
	size int
	make func(size int) proxytest.Prompt
}

func withResult(text string) proxytest.Prompt {
	prompt := proxytest.ToolRun(200, 30)
	prompt.Messages[3].Text = text
	return prompt
}

func noise(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data) // it never fails
	return data
}

var awkwardShapes = []shape{
	{"1 MB without a space", 1 << 18, func(size int) proxytest.Prompt {
		letters := noise(size)
		for i := range letters {
			letters[i] = 'a' + letters[i]%26
		}
		return withResult(string(letters))
	}},
	{"1 MB of one character", 1 << 18, func(size int) proxytest.Prompt { return withResult(strings.Repeat(" ", size)) }},
	{"4 MB of base64", 1 << 20, func(size int) proxytest.Prompt {
		return withResult(base64.StdEncoding.EncodeToString(noise(size * 3 / 4)))
	}},
	{"80,000 tiny messages", 10_000, func(size int) proxytest.Prompt { return proxytest.ToolRun(size, 0) }},
	{"16,000 parallel calls", 4000, func(size int) proxytest.Prompt {
		calls, results := proxytest.Message{Role: "assistant"}, []proxytest.Message{}
		for n := range size {
			step := proxytest.ToolStep(n, 3)
			calls.Calls, results = append(calls.Calls, step[0].Calls...), append(results, step[1])
		}
		return proxytest.ToolRun(1, 1).With(calls).With(results...)
	}},
}

// shapes shows that no input is quadratic, which would give 16 for 4.
func (b *bench) shapes(ctx context.Context, server *child.Server) error {
	for _, s := range awkwardShapes {
		var medians []time.Duration
		for _, size := range []int{4 * scaled(s.size), scaled(s.size)} {
			body := b.encode(s.make(size))
			var times []time.Duration
			for range 3 {
				took, err := b.time(ctx, server, fmt.Sprint(rand.Uint64()), body)
				if err != nil {
					return fmt.Errorf("%s: %w", s.name, err)
				}
				times = append(times, took)
			}
			medians = append(medians, median(times))
		}
		report("cold, "+s.name+" / a quarter of it", medians[0], medians[1])
	}
	return nil
}
