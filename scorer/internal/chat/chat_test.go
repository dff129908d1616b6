package chat

import (
	"slices"
	"testing"

	"winnow/internal/history"
)

func talkOf(texts ...string) *history.History {
	var messages []*history.Message
	for i, text := range texts {
		messages = append(messages, &history.Message{Role: []history.Role{history.User, history.Model}[i%2], Content: history.Plain(text)})
	}
	return history.New(messages, 0, nil)
}

func TestATurnIsPositiveIfALaterAnswerDrawsOnIt(t *testing.T) {
	var got []bool
	for _, turn := range Labelled(talkOf(
		"My sister Ana lives in Porto.", "How nice.", "Lovely weather today.", "Indeed.",
		"Where does my sister Ana live?", "Let me think. Your sister Ana is in Porto.",
	)) {
		got = append(got, turn.Positive)
	}
	if want := []bool{true, false, false, false, false, false}; !slices.Equal(got, want) {
		t.Errorf("labels %v, want %v", got, want)
	}
}

func TestATextAgentGivesNoTurns(t *testing.T) {
	if turns := Labelled(talkOf("Fix it.", "ls", "a/b.go\nc/d.go", "pwd", "/srv/app")); len(turns) > 0 {
		t.Errorf("got %d turns, want none", len(turns))
	}
}

func TestFitLearnsTermsThatSeveralConversationsUse(t *testing.T) {
	var conversations [][]Turn
	for i, name := range []string{"ana", "bob", "cyd", "dee"} {
		conversations = append(conversations, []Turn{
			{Text: name + " adopted cats", Index: i % 2, Of: 2, Positive: true},
			{Text: name + " waffled lots", Index: 1 - i%2, Of: 2},
		})
	}
	m, err := Fit(conversations, 2)
	if err != nil {
		t.Fatal(err)
	}
	if want := []string{"adopted", "cats", "lots", "waffled"}; !slices.Equal(m.Terms, want) {
		t.Errorf("terms %q, want %q", m.Terms, want)
	}
	if a, b := m.Logit(Turn{Text: "Eve ADOPTED two", Of: 1}), m.Logit(Turn{Text: "Eve WAFFLED two", Of: 1}); a <= b {
		t.Errorf("the positive term scores %.3f and the negative one %.3f", a, b)
	}
}
