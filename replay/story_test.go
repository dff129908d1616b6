package replay

import (
	"testing"

	"winnow/internal/history"
	"winnow/internal/history/plan"
	"winnow/internal/wire"
	"winnow/replay/transcript"
)

func TestEachFigureOfTheStoryCanFail(t *testing.T) {
	const old = "retry_limit = compute_limit(base, 1000)"
	call := func(name, arguments string) *history.Message {
		return &history.Message{Role: history.Model, Calls: []history.Call{{ID: "c", Name: name, Arguments: arguments}}}
	}
	result := &history.Message{Role: history.Tool, Answers: "c", Content: history.Plain("ok")}
	messages := []*history.Message{
		{Role: history.User, Content: history.Plain("task")},
		call("todowrite", `{"todos":[{"content":"Tell the team","status":"pending"}]}`), result,
		call("edit", `{"path":"app/limits.py","oldText":"`+old+`","newText":"x"}`), result,
		{Role: history.Model, Content: history.Plain("Done!")}, {Role: history.User, Content: history.Plain("Go on.")},
		{Role: history.Model, Content: history.Plain("Went on.")}, {Role: history.User, Content: history.Plain("More.")},
	}
	h := history.New(messages, 0, nil)
	drop := plan.Fate{Action: plan.Drop}
	tests := []struct {
		name, note string
		want       storyCounts
	}{
		{"silent", "", storyCounts{views: 1, bareReports: 1, words: tally{1, 2}, files: tally{0, 1}, answers: tally{1, 2}, plans: tally{0, 1}}},
		{"told", "\nTell the team\nlimits.py\nWent on.\nMore.\n" + old,
			storyCounts{views: 1, staleLines: 1, words: tally{2, 2}, files: tally{1, 1}, answers: tally{2, 2}, plans: tally{1, 1}}},
	}
	for _, tt := range tests {
		made := &plan.Plan{Fates: []plan.Fate{{Note: tt.note}, drop, drop, drop, drop, {}, {}, drop, drop}}
		sent := []*history.Message{{Role: history.User, Content: history.Plain("task" + tt.note)}, messages[5], messages[6]}
		s := &script{Run: &transcript.Run{Request: &wire.Request{History: h}}, texts: readable(messages), story: newStory(h)}
		var got storyCounts
		got.check(&prompt{script: s, sent: sent, covers: len(messages)}, made, step{messages: len(messages)})
		tt.want.compactions, tt.want.compactedBytes = 1, len("task"+tt.note+"Done!Go on.")
		if got != tt.want {
			t.Errorf("%s: got %+v, want %+v", tt.name, got, tt.want)
		}
	}
}
