package stats

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"math"
	"net/http"
	"time"

	"github.com/go-chi/chi/v5"

	"winnow/internal/store"
	"winnow/internal/web"
	"winnow/internal/web/apierror"
	"winnow/internal/web/caller"
)

const (
	maxOutcomeBytes = 16 << 10
	maxScore        = 1e15 // its cube, summed, must stay finite
)

type outcome struct {
	Conversation string   `json:"conversation"`
	Score        *float64 `json:"score"`
}

// CallerRoutes adds the routes that callers use under their own key.
func (r *Recorder) CallerRoutes(router chi.Router) {
	router.Post("/outcomes", apierror.Handler(func(w http.ResponseWriter, request *http.Request) error {
		ctx, cancel := context.WithTimeout(request.Context(), readTimeout)
		defer cancel()
		o, err := readOutcome(http.MaxBytesReader(w, request.Body, maxOutcomeBytes))
		if err != nil {
			return err
		}
		ref, err := caller.From(ctx).FindConversation(ctx, r.store, o.Conversation)
		if err != nil {
			return err
		}
		status, err := r.Score(ctx, ref, *o.Score)
		if err != nil {
			return err
		}
		return web.WriteJSON(w, status, o)
	}))
}

func readOutcome(body io.Reader) (outcome, error) {
	invalid := func(format string, args ...any) (outcome, error) {
		return outcome{}, apierror.New(http.StatusBadRequest, "invalid_outcome", format, args...)
	}
	text, err := io.ReadAll(body)
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return outcome{}, apierror.New(http.StatusRequestEntityTooLarge, "invalid_outcome", "an outcome may have at most %d bytes", maxOutcomeBytes)
	}
	var o outcome
	if err == nil {
		err = json.Unmarshal(text, &o)
	}
	wrongType, _ := errors.AsType[*json.UnmarshalTypeError](err)
	switch {
	case wrongType != nil && wrongType.Field == "score":
		return invalid(`"score" must be a number, such as 1 for success and 0 for failure; got %s`, wrongType.Value)
	case wrongType != nil:
		return invalid(`an outcome is {"conversation": "...", "score": 1}; %s is a JSON %s`, cmp.Or(wrongType.Field, "this one"), wrongType.Value)
	case err != nil:
		return invalid(`an outcome is {"conversation": "...", "score": 1}: %v`, err)
	case o.Conversation == "":
		return invalid(`"conversation" is missing: it is the X-Winnow-Conversation header of any reply in the run`)
	case o.Score == nil:
		return invalid(`"score" is missing`)
	case math.Abs(*o.Score) > maxScore:
		return invalid(`"score" must lie within ±%g`, maxScore)
	}
	return o, nil
}

// Score replaces a conversation's score. The status is 200 if that is stored,
// and 202 if it waits in memory for the store.
func (r *Recorder) Score(ctx context.Context, ref store.Ref, score float64) (int, error) {
	tables, err := r.experimentsOf(ctx, ref)
	if err != nil {
		return 0, err
	}
	if !r.queueScore(ref, tables, score) {
		return 0, apierror.Store(errors.New("too much is waiting to be written"))
	}
	if r.failing.Load() || r.Flush(context.WithoutCancel(ctx)) != nil { // a caller who leaves is no fault of the store
		return http.StatusAccepted, nil
	}
	return http.StatusOK, nil
}

// queueScore reports whether there was room for the score.
func (r *Recorder) queueScore(ref store.Ref, tables map[string]bool, score float64) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	fits, now, value := true, time.Now(), constant(encode(score))
	for table := range tables {
		fits = r.queue(place{table: table}, rowKey(ref, scoreKey), now, value) && fits
	}
	noted := r.queue(place{ref: ref, kind: scoreNote}, scoreKey, now, value)
	return fits && (noted || len(tables) > 0)
}

// experimentsOf returns the tables in which a conversation may be. It fails only
// if the store is sure that there is no such conversation.
func (r *Recorder) experimentsOf(ctx context.Context, ref store.Ref) (map[string]bool, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*callTimeout)
	defer cancel()
	tallies, err := readNotes[storedTally](ctx, r, ref, tallyNote)
	if err == nil && len(tallies) == 0 {
		// Another replica may have served it a moment ago.
		if _, err := r.store.Latest(ctx, ref); errors.Is(err, store.ErrNotFound) {
			return nil, unknownConversation(ref)
		}
	}
	tables := map[string]bool{r.table: true}
	for _, t := range tallies {
		tables[t.Experiment] = true
	}
	delete(tables, "")
	return tables, nil
}

func unknownConversation(ref store.Ref) error {
	return apierror.New(http.StatusNotFound, "conversation_not_found",
		"there is no conversation %q under this key: it never existed, has expired or was deleted", ref.Conversation)
}
