// Command tokens checks winnow's token counter against tiktoken-go on real
// transcripts, and times both.
//
//	go run ./scripts/tokens RUNS.jsonl.gz...
//
// It counts each distinct string in the files once, so repeats flatter neither.
package main

import (
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"strings"
	"time"

	"github.com/pkoukk/tiktoken-go"
	loader "github.com/pkoukk/tiktoken-go-loader"

	"winnow/internal/tokens"
)

func main() {
	log.SetFlags(0)
	texts := corpus{seen: map[string]bool{}}
	for _, path := range os.Args[1:] {
		if err := texts.read(path); err != nil {
			log.Fatalf("reading %s: %v", path, err)
		}
	}
	if texts.size == 0 {
		log.Fatal("usage: go run ./scripts/tokens RUNS.jsonl[.gz]...")
	}
	fmt.Printf("%d strings, %.1f MB\n", len(texts.all), float64(texts.size)/1e6)

	tiktoken.SetBpeLoader(loader.NewOfflineLoader())
	for _, model := range []string{"gpt-4o", "gpt-4"} {
		ours, _ := tokens.ForModel(model)
		reference, err := tiktoken.GetEncoding(ours.Name)
		if err != nil {
			log.Fatal(err)
		}
		got, ourRate := texts.count(ours.Count)
		want, referenceRate := texts.count(func(text string) int { return len(reference.EncodeOrdinary(text)) })
		for i, text := range texts.all {
			if got[i] != want[i] {
				log.Fatalf("%s: %d tokens, tiktoken-go counts %d: %.200q", ours.Name, got[i], want[i], text)
			}
		}
		fmt.Printf("%s: all counts equal; %.0f MB/s against tiktoken-go's %.1f (%.0fx)\n",
			ours.Name, ourRate, referenceRate, ourRate/referenceRate)
	}
}

type corpus struct {
	all  []string
	seen map[string]bool
	size int
}

func (c *corpus) read(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	var content io.Reader = file
	if strings.HasSuffix(path, ".gz") {
		if content, err = gzip.NewReader(file); err != nil {
			return err
		}
	}
	for decoder := json.NewDecoder(content); ; {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if text, ok := token.(string); ok && !c.seen[text] {
			c.seen[text] = true
			c.all = append(c.all, text)
			c.size += len(text)
		}
	}
}

func (c *corpus) count(counter func(string) int) (counts []int, megabytesPerSecond float64) {
	counts = make([]int, len(c.all))
	start := time.Now()
	for i, text := range c.all {
		counts[i] = counter(text)
	}
	return counts, float64(c.size) / 1e6 / time.Since(start).Seconds()
}
