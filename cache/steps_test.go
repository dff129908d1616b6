package cache_test

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"winnow/internal/store"
	"winnow/internal/testkit/redistest"
)

func step(of store.Snapshot, pieces ...string) store.EncodedStep {
	s := store.EncodedStep{ID: store.NewStepID(of.Time), History: &of, Summary: []byte(": ")}
	for _, piece := range pieces {
		s.Pieces = append(s.Pieces, store.Piece{Sum: sha256.Sum256([]byte(piece)), Bytes: []byte(piece)})
	}
	return s
}

func saveStep(t testing.TB, s store.Store, history store.Snapshot, pieces ...string) {
	t.Helper()
	check(t, s.Save(t.Context(), ref, history))
	check(t, s.SaveStep(t.Context(), ref, step(history, pieces...)))
}

// describeSteps gives each step as its messages, its summary and its pieces.
func describeSteps(t testing.TB, s store.Store, ref store.Ref) (described []string) {
	t.Helper()
	steps, err := s.Steps(t.Context(), ref)
	check(t, err)
	for _, step := range steps {
		if step.History == nil {
			described = append(described, "no history")
			continue
		}
		history, err := step.History(t.Context())
		check(t, err)
		pieces, err := step.Pieces(t.Context())
		check(t, err)
		described = append(described, fmt.Sprintf("%s%s%s", strings.Join(textsOf(history), ","), step.Summary, bytes.Join(pieces, []byte(","))))
	}
	return described
}

func wantSteps(t testing.TB, s store.Store, ref store.Ref, want ...string) {
	t.Helper()
	if got := describeSteps(t, s, ref); !slices.Equal(got, want) {
		t.Fatalf("Steps = %.300q, want %.300q", got, want)
	}
}

func TestEachStepKeepsItsOwnHistoryAndPieces(t *testing.T) {
	eachLocation(t, func(t *testing.T, location string) {
		s, other := open(t, location), open(t, location)
		check(t, s.SaveStep(t.Context(), ref, step(snapshot("never saved"), "tools")))
		slow := snapshot("system 1", "a")
		saveStep(t, s, snapshot("system 2", "a", "b"), "tools", "a", "", "tools")
		saveStep(t, other, snapshot("system 3", "a", "b", "c"), "tools", "c")
		saveStep(t, s, snapshot("system 4", "a", "edited"))
		saveStep(t, s, slow, "tools", "a", "", "tools")
		wantSteps(t, other, ref, "no history", "system 1,a: tools,a,,tools", "system 2,a,b: tools,a,,tools", "system 3,a,b,c: tools,c", "system 4,a,edited: ")
		wantSteps(t, s, store.Ref{Conversation: ref.Conversation})
		wantBranches(t, s, ref, "system 4,a,edited", "system 3,a,b,c")
	})
}

func TestAStepIsFoundByItsIDAndStoredOnce(t *testing.T) {
	eachStore(t, func(t *testing.T, s store.Store) {
		saveStep(t, s, snapshot("a"))
		wanted := step(snapshot("a"), "tools")
		check(t, s.SaveStep(t.Context(), ref, wanted))
		check(t, s.SaveStep(t.Context(), ref, store.EncodedStep{ID: wanted.ID, Summary: []byte("a retry")}))
		wantSteps(t, s, ref, "a: ", "a: tools")
		found, err := s.Steps(t.Context(), ref, "", "no id", wanted.ID, store.NewStepID(time.Now()))
		if err != nil || len(found) != 1 || found[0].ID != wanted.ID {
			t.Errorf("Steps = %v (%v), want only %s", found, err, wanted.ID)
		}
	})
}

func TestAStepThatWasReadIsGoneOnceAnotherProcessDeletesIt(t *testing.T) {
	eachLocation(t, func(t *testing.T, location string) {
		reader, other := open(t, location), open(t, location)
		saveStep(t, other, snapshot("a"), "tools")
		wantSteps(t, reader, ref, "a: tools")
		saveStep(t, other, snapshot("a", "b"), "tools", "b")
		wantSteps(t, reader, ref, "a: tools", "a,b: tools,b")
		steps, err := reader.Steps(t.Context(), ref)
		check(t, err)

		check(t, other.Delete(t.Context(), ref))
		if history, err := steps[1].History(t.Context()); !errors.Is(err, store.ErrNotFound) {
			t.Errorf("History = %q (%v) after the deletion, want ErrNotFound", history.Messages, err)
		}
		if pieces, err := steps[1].Pieces(t.Context()); !errors.Is(err, store.ErrNotFound) {
			t.Errorf("Pieces = %q (%v) after the deletion, want ErrNotFound", pieces, err)
		}
	})
}

func TestStepsOfInterleavedAgentsEachCostWhatIsNew(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	s := open(t, server.URL())
	histories := [][]string{{"task 1"}, {"task 2"}}
	for turn := range 40 {
		agent := turn % 2
		histories[agent] = append(histories[agent], fmt.Sprint(turn, strings.Repeat("x", 5000)))
		history := snapshot(histories[agent]...)
		check(t, s.Save(t.Context(), ref, history))
		before := server.Received(t)
		check(t, s.SaveStep(t.Context(), ref, step(history, append([]string{strings.Repeat(fmt.Sprint("tool", agent), 1000)}, histories[agent]...)...)))
		if sent := server.Received(t) - before; turn >= 10 && sent > 1400 { // the shortest histories are not remembered apart
			t.Fatalf("step %d sent %d bytes", turn, sent)
		}
	}
}
