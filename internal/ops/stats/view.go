package stats

import (
	"context"
	"encoding/json"
	"net/http"

	"github.com/go-chi/chi/v5"

	"winnow/internal/base/rawjson"
	"winnow/internal/store"
	"winnow/internal/store/steps"
	"winnow/internal/turn"
	"winnow/internal/web"
	"winnow/internal/web/apierror"
)

// ViewRoute adds the route that shows what the upstream was sent at a step.
// quoted finds the rules and facts that steps keep only by name.
func (r *Recorder) ViewRoute(quoted steps.Lookup) func(chi.Router) {
	return func(router chi.Router) {
		router.Get("/conversation/view", func(w http.ResponseWriter, request *http.Request) {
			ctx, cancel := context.WithTimeout(request.Context(), readTimeout)
			defer cancel()
			body, err := r.view(ctx, request, quoted)
			if err != nil {
				apierror.Write(w, err)
				return
			}
			web.WriteRawJSON(w, http.StatusOK, body)
		})
	}
}

// view splices the answer together, as an encoder would respell the bodies.
func (r *Recorder) view(ctx context.Context, request *http.Request, quoted steps.Lookup) ([]byte, error) {
	q, err := readQuery(request.URL)
	if err != nil {
		return nil, err
	}
	step, err := r.stepNamed(ctx, q.ref, q.Get("step"))
	if err != nil {
		return nil, err
	}
	if !step.HasPrompts() {
		return nil, apierror.New(http.StatusNotFound, "view_not_found", "this step's prompts were not kept: the store missed them, or an earlier winnow served it")
	}
	bodies, holes, err := step.Bodies(ctx, quoted)
	if err != nil {
		return nil, apierror.Store(err)
	}
	statuses := []int{}
	for _, round := range step.Rounds {
		statuses = append(statuses, round.Status)
	}
	answer, err := json.Marshal(map[string]any{"statuses": statuses, "recalls": append([]turn.AskedRecall{}, step.Questions...), "erased": holes})
	return rawjson.Value(answer).With("rounds", rawjson.Array(bodies...)), err
}

// stepNamed gives the latest step if the id is empty or "last".
func (r *Recorder) stepNamed(ctx context.Context, ref store.Ref, id string) (*steps.Saved, error) {
	wanted := id
	if id == "last" {
		wanted = ""
	}
	step, err := steps.Find(ctx, r.store, ref, wanted)
	if err != nil {
		return nil, apierror.Store(err)
	}
	if step == nil {
		return nil, apierror.New(http.StatusNotFound, "step_not_found", "the conversation has no step %q", id)
	}
	return step, nil
}
