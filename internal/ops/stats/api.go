package stats

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/go-chi/chi/v5"

	"winnow/internal/ops/admin"
	"winnow/internal/store"
	"winnow/internal/web/apierror"
)

// AdminRoutes adds the operators' routes. A conversation is named in the query,
// since its id may hold slashes and dots.
func (r *Recorder) AdminRoutes(router chi.Router) {
	router.Get("/stats", answer(func(ctx context.Context, query url.Values) (Summary, error) {
		name := cmp.Or(query.Get("period"), "month")
		p, ok := periods[name]
		if !ok {
			return Summary{}, badQuery("period must be hour, day, week, month or year, not %q", name)
		}
		return r.summary(ctx, p, time.Now())
	}))
	router.Get("/experiments", answer(func(ctx context.Context, query url.Values) (Experiments, error) {
		return r.Experiments(ctx, query.Get("name"))
	}))
	router.Get("/conversations", answer(func(ctx context.Context, query url.Values) (Page[Conversation], error) {
		offset, err := position(query, "offset")
		if err != nil {
			return Page[Conversation]{}, err
		}
		return r.conversations(ctx, query.Get("match"), offset)
	}))
	router.Get("/conversation", answer(func(ctx context.Context, query url.Values) (Conversation, error) {
		ref, err := refIn(query)
		if err != nil {
			return Conversation{}, err
		}
		return r.conversation(ctx, ref)
	}))
	router.Get("/conversation/messages", inStep("offset", r.messages))
	router.Get("/conversation/message", inStep("index", r.original))
}

// inStep answers with what read finds at a position in a step's history.
func inStep[T any](parameter string, read func(context.Context, store.Ref, string, int) (T, error)) http.HandlerFunc {
	return answer(func(ctx context.Context, query url.Values) (none T, _ error) {
		ref, err := refIn(query)
		if err != nil {
			return none, err
		}
		at, err := position(query, parameter)
		if err != nil {
			return none, err
		}
		return read(ctx, ref, query.Get("step"), at)
	})
}

func answer[T any](read func(context.Context, url.Values) (T, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, request *http.Request) {
		ctx, cancel := context.WithTimeout(request.Context(), readTimeout)
		defer cancel()
		value, err := read(ctx, request.URL.Query())
		if err != nil {
			apierror.Write(w, err)
			return
		}
		admin.WriteJSON(w, value)
	}
}

func refIn(query url.Values) (store.Ref, error) {
	ref := store.Ref{Tenant: query.Get("tenant"), Conversation: query.Get("id")}
	if ref.Tenant == "" || ref.Conversation == "" {
		return ref, badQuery("name the conversation with tenant and id, as /api/conversations gives them")
	}
	return ref, nil
}

func position(query url.Values, name string) (int, error) {
	number, err := strconv.Atoi(cmp.Or(query.Get(name), "0"))
	if err != nil || number < 0 {
		return 0, badQuery("%s must be a whole number from 0, not %q", name, query.Get(name))
	}
	return number, nil
}

func badQuery(format string, args ...any) error {
	return apierror.New(http.StatusBadRequest, "invalid_query", format, args...)
}
