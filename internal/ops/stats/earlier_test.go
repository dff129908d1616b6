package stats

import (
	"compress/gzip"
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"reflect"
	"strings"
	"testing"
	"time"

	"winnow/cache"
	"winnow/config"
	"winnow/internal/store"
	"winnow/internal/testkit/redistest"
	"winnow/internal/testkit/storetest"
	"winnow/internal/web"
)

// An earlierStore is a fixture that the last release with steps of version 1 and
// counters made. That release served proxytest's runs in three formats, in an
// experiment, with recalls, a failure, an end user and a client's compaction.
// Only the counters' expiry was lifted afterwards. The fixtures are never made again.
type earlierStore struct {
	Time    time.Time
	File    []byte
	Redis   map[string][]byte // each key's dump
	Answers map[string]any    // what that release's API answered at Time, by path
}

func openEarlierStore(t *testing.T, kind string) (store.Store, earlierStore) {
	var fixture earlierStore
	file, err := os.Open("testdata/statistics1." + kind + ".json.gz")
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	unzipped, err := gzip.NewReader(file)
	if err == nil {
		err = json.NewDecoder(unzipped).Decode(&fixture)
	}
	location := storetest.Path(t)
	if err == nil {
		err = os.WriteFile(location, fixture.File, 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
	if fixture.Redis != nil {
		server := redistest.Start(t)
		for key, dump := range fixture.Redis {
			server.Do(t, "restore", key, 0, dump)
		}
		location = server.URL()
	}
	return storetest.Open(t, location, cache.Options{}), fixture
}

// notStored names the members of an answer that come from the running winnow's
// settings or are worked out anew, and so may change between releases.
var notStored = map[string]bool{
	"listen": true, "prices": true, "running": true, "min_conversations": true, "tokens": true,
	"label": true, "difference": true, "interval": true, "verdict": true,
}

// missing returns the path of something in want that got lacks, or "". got may have more members.
func missing(got, want any) string {
	switch want := want.(type) {
	case map[string]any:
		members, _ := got.(map[string]any)
		for name, value := range want {
			if path := missing(members[name], value); path != "" && !notStored[name] {
				return "." + name + path
			}
		}
	case []any:
		items, _ := got.([]any)
		if len(items) != len(want) {
			return fmt.Sprintf(" has %d items, want %d", len(items), len(want))
		}
		for i := range want {
			if path := missing(items[i], want[i]); path != "" {
				return fmt.Sprintf("[%d]%s", i, path)
			}
		}
	default:
		if !reflect.DeepEqual(got, want) {
			return fmt.Sprintf(" = %.200v, want %.200v", got, want)
		}
	}
	return ""
}

// answerAt asks the API as if it were the given time.
func answerAt(t *testing.T, r *Recorder, now time.Time, path string) (answer any) {
	address, _ := url.Parse(path)
	q, err := readQuery(address)
	q.now = now
	switch {
	case strings.HasPrefix(path, "stats"):
		answer = r.summary(t.Context(), q.period, now)
	case strings.HasPrefix(path, "spend"):
		answer, err = r.spend(t.Context(), q)
	default:
		return get[any](t, r, "/api/"+path)
	}
	encoded, _ := json.Marshal(answer)
	if answer = nil; err != nil || json.Unmarshal(encoded, &answer) != nil {
		t.Fatalf("%s gave %s (%v)", path, encoded, err)
	}
	return answer
}

func TestWhatTheEarlierReleaseStoredGivesTheSameAnswers(t *testing.T) {
	for _, kind := range []string{"file", "redis"} {
		t.Run(kind, func(t *testing.T) {
			s, fixture := openEarlierStore(t, kind)
			r := New(config.Default(), s, quiet)
			if len(fixture.Answers) < 50 {
				t.Fatalf("the fixture has only %d answers", len(fixture.Answers))
			}
			for path, want := range fixture.Answers {
				if difference := missing(answerAt(t, r, fixture.Time, path), want); difference != "" {
					t.Errorf("%s: the answer%s", path, difference)
				}
			}

			// A conversation goes on after the upgrade, and its old and new steps add up.
			listed := get[web.Page[struct{ Tenant, ID string }]](t, r, "/api/conversations?match=anthropic").Items[0]
			record := untouched(listed.ID, run(1))
			record.Caller.Tenant, record.Start = listed.Tenant, fixture.Time
			finish(t, r, record)
			flush(t, r)
			c, err := r.conversation(t.Context(), query{ref: record.Ref()})
			all := r.summary(t.Context(), periods["year"], fixture.Time).Live.Figures[Steps]
			if err != nil || len(c.Steps) != 6 || c.Totals.Figures[Steps] != 6 || all != 14 {
				t.Errorf("%d steps are listed (%v), %d tallied and %d in the totals; want 6, 6 and 14", len(c.Steps), err, c.Totals.Figures[Steps], all)
			}
		})
	}
}
