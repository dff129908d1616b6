package main

import (
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"os"
	"os/exec"
	"slices"

	"winnow/internal/testkit/child"
	"winnow/internal/testkit/provider"
)

// A peer is another proxy, with its defaults but for what would stop the run.
type peer struct {
	program   string
	arguments func(upstream string) []string
}

var peers = []peer{
	{"headroom", func(upstream string) []string {
		return []string{"proxy", "--openai-api-url", upstream, "--no-rate-limit"}
	}},
	{"litellm", func(upstream string) []string {
		return []string{"--model", "openai/gpt-4o", "--api_base", upstream + "/v1"}
	}},
}

// peers measures those that are on the PATH, in the format that both know best.
func (b *bench) peers(ctx context.Context, server *child.Server) error {
	for _, p := range peers {
		if _, err := exec.LookPath(p.program); err != nil {
			fmt.Println(p.program, "is not on the PATH")
		} else if b.dialect != (provider.Chat{}) {
			fmt.Println(p.program, "is measured only in chat")
		} else if err := b.against(ctx, server, p); err != nil {
			return fmt.Errorf("%s: %w", p.program, err)
		}
	}
	return nil
}

func (b *bench) against(ctx context.Context, server *child.Server, p peer) error {
	if err := child.Isolated(); err != nil {
		return err
	}
	home, err := os.MkdirTemp("", "winnow-peer")
	if err != nil {
		return err
	}
	defer os.RemoveAll(home)
	key := "sk-" + rand.Text() + rand.Text()
	other, err := child.Start(ctx, b.Log, func(address string) []string {
		host, port, _ := net.SplitHostPort(address)
		command := []string{
			"env", "-i", "PATH=" + os.Getenv("PATH"), "HOME=" + home,
			"OPENAI_API_KEY=none", "LITELLM_MASTER_KEY=" + key, "LITELLM_LOCAL_MODEL_COST_MAP=True", p.program,
		}
		return slices.Concat(command, p.arguments(b.Upstream), []string{"--host", host, "--port", port})
	})
	if err != nil {
		return err
	}
	defer other.Stop()
	if p.program == "litellm" {
		b.ownKeys = map[*child.Server]string{other: key}
	}
	times, err := b.play(ctx, 6, usualBytes, server, other)
	if err != nil {
		return err
	}
	report("warm 400 KB / "+p.program, median(times[0].warm), median(times[1].warm))
	report("first sight of 400 KB / "+p.program, median(times[0].cold), median(times[1].cold))
	reportSize("memory at the peak / "+p.program, memory(server, peak), memory(other, peak))
	return nil
}
