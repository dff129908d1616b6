package prompts

import (
	"encoding/json"
	"fmt"
	"testing"

	"winnow/internal/memory/facts/ledger"
)

func TestDraftsRestOnlyOnWhatTheModelWasShown(t *testing.T) {
	window := ledger.Window{Overlap: []ledger.Turn{{Key: "old"}}, New: []ledger.Turn{{Key: "a"}, {Key: "b"}}}
	shown := []*ledger.Fact{{ID: "x"}, {ID: "y"}}
	for answer, want := range map[string]string{
		`{"text":"t","sources":[3,1,3]}`:                              "[old b] [] []",
		`{"text":"t","sources":["#2"],"merges":["2"],"replaces":[1]}`: "[a] [y] [x]",
		`{"text":"t","sources":[0,9,null],"merges":[3,-1,{}]}`:        "[a b] [] []",
		`{"text":"t","date":null}`:                                    "[a b] [] []",
		`{"text":"t","sources":[1]}`:                                  "dropped",
		`{"text":"It is postgres://app:hunter2secret@db/app"}`:        "dropped",
	} {
		var fact written
		if err := json.Unmarshal([]byte(answer), &fact); err != nil {
			t.Fatal(err)
		}
		got := "dropped"
		if draft, kept := fact.draft(window, shown); kept {
			var sources []string
			for _, turn := range draft.Sources {
				sources = append(sources, turn.Key)
			}
			got = fmt.Sprint(sources, draft.Merges, draft.Replaces)
		}
		if got != want {
			t.Errorf("%s gave %s, want %s", answer, got, want)
		}
	}
}
