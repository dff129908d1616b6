package facts_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"winnow/internal/memory/facts"
	"winnow/internal/testkit/proxytest"
)

func TestOnlyTheBranchThatWentOnIsRemembered(t *testing.T) {
	t.Parallel()
	// Each request is its messages and then the reply that it gets.
	tests := []struct {
		name     string
		requests []string
		want     string
	}{
		{"an edited message", []string{"Hi|Where?", "Hi|Where?|Lisbon|Sunny", "Hi|Where?|Oslo|Cold"}, "Cold|Hi|Oslo|Where?"},
		{"an edited opening", []string{"I live in Lisbon|Sunny", "I live in Oslo|Cold"}, "Cold|I live in Oslo"},
		{"an edit far back", []string{"Hi|Where?|Lisbon|Sunny|Trams|Yellow", "Hi|Where?|Oslo|Cold"}, "Cold|Hi|Oslo|Where?"},
		{"a regenerated reply", []string{"Where?|Lisbon", "Where?|Oslo"}, "Oslo|Where?"},
		{"back to the first reply", []string{"Where?|Lisbon", "Where?|Oslo", "Where?|Lisbon|Go|Gone"}, "Go|Gone|Lisbon|Where?"},
		{"one reply on three branches", []string{"Hi|Where?|Lisbon|ok", "Hi|Where?|Oslo|ok", "Hi|Where?|Oslo|ok|Fjords|Deep", "Hi|Where?|Rome|Warm"}, "Hi|Rome|Warm|Where?"},
		{"a reply that nobody went on from", []string{"Hi|Hello|Lisbon|Sunny", "Hi|Hey"}, "Hello|Hey|Hi|Lisbon|Sunny"},
		{"a trimmed history", []string{"Hi|ok|Lisbon|ok|Trams|ok", "Trams|ok|Fjords|Deep"}, "Deep|Fjords|Hi|Lisbon|Trams|ok|ok|ok"},
		{"another chat under the same name", []string{"My dog is Rex|Woof", "I live in Oslo|Cold"}, "Cold|I live in Oslo|My dog is Rex|Woof"},
	}
	s := newSite(t)
	for _, tt := range tests {
		var said []string
		for _, request := range tt.requests {
			said = strings.Split(request, "|")
			s.reply(said[len(said)-1])
			s.Ask(proxytest.Chat{}, dialogue(said[:len(said)-1]...), inHome("a", as(tt.name)...)...)
		}
		var got []string
		s.eventually(tt.name+" is written", func() bool {
			got = nil
			for _, fact := range decode[facts.List](t, s.must(http.MethodGet, home+"/facts", "", as(tt.name)...)).Facts {
				_, text, _ := strings.Cut(fact.Text, ": ")
				got = append(got, text)
			}
			return slices.Contains(got, said[len(said)-1])
		})
		slices.Sort(got)
		if strings.Join(got, "|") != tt.want {
			t.Errorf("%s left %q, want %q", tt.name, got, tt.want)
		}
	}
}

func TestAnEditIsNotShownWhatItRetracts(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.chat("a", "I live in Lisbon.")
	s.settle(2)
	if sent := s.chat("a", "I live in Oslo.").Text(); strings.Contains(sent, "Lisbon") {
		t.Errorf("sent:\n%s", sent)
	}
}

func TestARetractedFactGivesBackWhatItReplaced(t *testing.T) {
	t.Parallel()
	s := newSite(t, newScribe(t, revising).chats)
	s.tell("Bo lives in Paris", "replace: Bo lives in Berlin")
	s.chat("1", "Bo lives in hope")
	s.settle(5)
	s.wantActive("Bo lives in Paris", "Bo lives in hope")
	s.wantNowhere("Berlin")
}

func TestAWaitingTurnThatIsRetractedReachesNoModel(t *testing.T) {
	t.Parallel()
	s := newSite(t, newScribe(t, copying).chats, neverIdle)
	s.chat("a", "Hi", "Where?", "Lisbon")
	s.chat("a", "Hi", "Where?", "Oslo")
	s.eventually("the edit is taken in", func() bool { return s.totals().Turns == 5 })
	s.wantNowhere("Lisbon")
}
