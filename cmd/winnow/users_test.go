package main

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"
	"github.com/ncruces/go-sqlite3"
	"github.com/redis/go-redis/v9"

	"winnow/cache"
	"winnow/config"
	"winnow/internal/testkit/storetest"

	. "winnow/internal/testkit/proxytest"
)

// compressedIn returns the text of the values that a file holds compressed.
func compressedIn(t *testing.T, path string) string {
	t.Helper()
	db, err := sqlite3.OpenFlags(path, sqlite3.OPEN_READONLY)
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	_ = db.BusyTimeout(time.Minute) // a failure shows in the query
	values, _, err := db.Prepare(`SELECT value FROM parts WHERE CAST(name AS TEXT) = 'zstd'`)
	if err != nil {
		t.Fatal(err)
	}
	defer values.Close()
	dictionary, err := os.ReadFile("../../cache/file_pack.dict")
	if err != nil {
		t.Fatal(err)
	}
	decoder, err := zstd.NewReader(nil, zstd.WithDecoderDictRaw(1, dictionary))
	var text []byte
	for err == nil && values.Step() {
		text, err = decoder.DecodeAll(values.ColumnRawBlob(0), text)
	}
	if err := errors.Join(err, values.Err()); err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// everythingIn returns a store's bytes: its files, or each of its keys with its value.
func everythingIn(t *testing.T, location string) string {
	t.Helper()
	var all strings.Builder
	address, prefix, isRedis := strings.Cut(location, "prefix=")
	if !isRedis {
		paths, _ := filepath.Glob(location + "*")
		for _, path := range paths {
			content, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			all.Write(content)
		}
		return all.String() + compressedIn(t, location)
	}
	options, err := redis.ParseURL(address[:len(address)-1])
	if err != nil {
		t.Fatal(err)
	}
	client, ctx := redis.NewClient(options), t.Context()
	defer client.Close()
	for _, key := range client.Keys(ctx, prefix+"*").Val() {
		// The commands for other types fail, and give nothing.
		fmt.Fprintln(&all, key, client.Get(ctx, key).Val(), client.HGetAll(ctx, key).Val(), client.ZRange(ctx, key, 0, -1).Val(),
			client.SMembers(ctx, key).Val(), client.LRange(ctx, key, 0, -1).Val())
	}
	return all.String()
}

func TestDeletingAnEndUserLeavesNothingOfThem(t *testing.T) {
	storetest.EachLocation(t, func(t *testing.T, location string) {
		kept, upstream := storetest.Open(t, location, cache.Options{NoSync: true}), NewUpstream(t, nil)
		start := func() *Winnow {
			return StartOn(t, kept, upstream, func(c *config.Config) {
				c.Budget = 3000
				c.Experiment = config.Experiment{Name: "e", Arms: []config.Arm{{Name: "a", Weight: 1, Eviction: c.Eviction}}}
			})
		}
		run := func(person string) Prompt {
			prompt := ToolRun(20, 30)
			prompt.Messages[1].Text, prompt.Extra = "My address is "+person+"-street.", `"user":"`+person+`@example.com/1"`
			prompt.Messages[5].Text += "step 2 ends with " + person + "-parcel\n"
			return prompt
		}
		w := start()
		keys := map[string]string{}
		for _, person := range []string{"zelda", "yuri"} {
			upstream.SetModel(Seeker("step 2 ends with"))
			w.Ask(Chat{}, run(person))
			id := w.Ask(Chat{}, run(person), "X-Winnow-Conversation", person+"-ticket").Header.Get("X-Winnow-Conversation")
			w.Do(http.MethodPost, "/winnow/outcomes", fmt.Appendf(nil, `{"conversation":%q,"score":1}`, id))
			_, keys[person], _ = strings.Cut(id, "~")
		}
		w.Stop()
		traces := func(person string) []string {
			return []string{person + "-street", person + "-parcel", person + "-ticket", "~" + keys[person]}
		}
		before := everythingIn(t, location)
		for _, trace := range traces("zelda") {
			if !strings.Contains(before, trace) {
				t.Fatalf("the search does not find %q while it is stored", trace)
			}
		}

		// She is forgotten while one more of her requests is open, which then recalls.
		w = start()
		forget := func() error {
			root := rootCommand()
			root.SetOut(t.Output())
			root.SetArgs([]string{"users", "delete", "zelda@example.com/1", "--url", w.URL, "--key", Key})
			return root.ExecuteContext(t.Context())
		}
		seeker := Seeker("step 2 ends with")
		upstream.SetModel(func(r *Request) Reply {
			upstream.SetModel(seeker)
			if err := forget(); err != nil {
				t.Error(err)
			}
			return seeker(r)
		})
		if answer := w.Ask(Chat{}, run("zelda"), "X-Winnow-Conversation", "zelda-late"); !strings.Contains(answer.Text, "zelda-parcel") {
			t.Errorf("the open request was answered with %.200q", answer.Text)
		}
		w.Stop()

		w = start()
		if err := forget(); err == nil || !strings.Contains(err.Error(), "no data for the end user") {
			t.Errorf("forgetting her again gives %v", err)
		}
		after := everythingIn(t, location)
		for _, trace := range []string{"zelda", "~" + keys["zelda"]} {
			if at := strings.Index(after, trace); at >= 0 {
				t.Errorf("the store still has %q", after[max(at-80, 0):min(at+80, len(after))])
			}
		}
		for _, trace := range traces("yuri") {
			if !strings.Contains(after, trace) {
				t.Errorf("%q went with her", trace)
			}
		}
	})
}

func TestAnEndUserLeavesNothingThroughARequestOpenInAnotherProcess(t *testing.T) {
	storetest.EachLocation(t, func(t *testing.T, location string) {
		upstream, seeker := NewUpstream(t, nil), Seeker("step 2 ends with")
		start := func() *Winnow {
			return StartOn(t, storetest.Open(t, location, cache.Options{NoSync: true}), upstream, Budget(3000))
		}
		deleting, serving := start(), start()
		serving.Do(http.MethodPut, "/winnow/workspaces/shop", []byte(`{"facts":true}`))
		forget := func() { deleting.Do(http.MethodDelete, "/winnow/users/zelda", nil) }
		for _, person := range []string{"yuri", "zelda"} {
			upstream.SetModel(func(r *Request) Reply {
				upstream.SetModel(seeker)
				forget()
				return seeker(r)
			})
			prompt := ToolRun(20, 30)
			prompt.Messages[1].Text = "My address is " + person + "-street."
			prompt.Messages[5].Text += "step 2 ends with " + person + "-parcel\n"
			// A new key's history is stored only once the upstream has answered, so each has a new process.
			serving.Stop()
			serving = start()
			serving.Ask(Chat{}, prompt, "X-Winnow-User", person, "X-Winnow-Conversation", person+"-ticket", "X-Winnow-Workspace", "shop")
		}
		serving.Stop()
		deleting.Stop()
		left := everythingIn(t, location)
		if at := strings.Index(left, "zelda"); at >= 0 {
			t.Errorf("the store has %q", left[max(at-80, 0):min(at+80, len(left))])
		}
		if !strings.Contains(left, "yuri-parcel") {
			t.Error("another end user's text was not stored")
		}
	})
}
