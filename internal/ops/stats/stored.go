package stats

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"time"

	"winnow/internal/ops/experiment"
	"winnow/internal/store"
)

// Every name in the store begins with the format's version. A later format
// takes new names, and goes on reading these.
const storedVersion = "stats1"

// The kinds of a conversation's notes. They hold no message text.
const (
	planNote  = storedVersion + ".plan"  // encoded fates, under their hash
	tallyNote = storedVersion + ".tally" // a storedTally, under the tally's id
	scoreNote = storedVersion + ".score" // a number, under scoreKey
	userNote  = storedVersion + ".user"  // an end user's id, under userKey and in a place of its own
)

// An experiment is a table, named stats2/KIND/HASH/NAME with a hash of its arms,
// and by the first release stats1/KIND/NAME. Besides armsKey and updatedKey it
// has, under a hash of each conversation, a row for each tally and one for the score.
const (
	tableVersion   = "stats2"
	experimentKind = "experiment"
	observedKind   = "observed"

	armsKey    = "arms"    // an []experiment.Setup
	updatedKey = "updated" // a time
	scoreKey   = "score"
	userKey    = "id"
)

// A storedTally is one process's running sum for a conversation. It is written
// whole each time, so a repeated write counts nothing twice.
type storedTally struct {
	Updated    time.Time `json:"updated,omitzero"`
	Model      string    `json:"model,omitempty"`
	Arm        string    `json:"arm,omitempty"`
	Experiment string    `json:"experiment,omitempty"` // the table's name
	Observed   bool      `json:"observed,omitempty"`
	Events     []uint64  `json:"events,omitempty"` // compactions by the client
	Figures    Totals    `json:"figures"`
}

// rowKey hides the conversation's name, since an experiment's rows outlast it.
func rowKey(ref store.Ref, suffix string) string {
	return shortHash(fmt.Sprintf("%d:%s%s", len(ref.Tenant), ref.Tenant, ref.Conversation)) + "/" + suffix
}

func shortHash(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:12])
}

func encode[T Totals | storedTally | []experiment.Setup | time.Time | float64](value T) []byte {
	encoded, _ := json.Marshal(value) // scores and weights are finite, and the rest cannot fail
	return encoded
}
