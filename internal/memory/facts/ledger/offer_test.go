package ledger

import (
	"fmt"
	"testing"

	"winnow/internal/testkit/storetest"
)

func TestTurnsBeyondAConversationsLimitAreIndexedVerbatim(t *testing.T) {
	turns := make([]Turn, maxPending+3)
	for i := range turns {
		turns[i] = Turn{Key: fmt.Sprint(i), Speaker: "user", Text: fmt.Sprint("turn ", i)}
	}
	l := New(storetest.File(t), "w", "")
	receipt, err := l.Offer(t.Context(), "c", "key:k", turns, ToModel)
	if want := (Receipt{Written: 3, Waiting: true, Full: true}); err != nil || receipt != want || l.Totals().PendingTurns != maxPending {
		t.Errorf("Offer = %+v, %v, with %+v; want %+v", receipt, err, l.Totals(), want)
	}
}
