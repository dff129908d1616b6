package stats

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/go-chi/chi/v5"

	"winnow/internal/store"
	"winnow/internal/web"
	"winnow/internal/web/apierror"
)

// A query is what the operators' routes may be asked. A conversation is named
// in it and not in the path, since its id may hold slashes and dots.
type query struct {
	url.Values
	ref                  store.Ref
	offset, index, limit int
	period               period
	now                  time.Time // the period's end
}

// AdminRoutes adds the operators' routes.
func (r *Recorder) AdminRoutes(router chi.Router) {
	router.Get("/stats", answer(func(ctx context.Context, q query) (PeriodSummary, error) {
		return r.summary(ctx, q.period, q.now, q.Values["currency"]...), nil
	}))
	router.Get("/spend", answer(r.spend))
	router.Get("/experiments", answer(func(ctx context.Context, q query) (Experiments, error) { return r.Experiments(ctx, q.Get("name")) }))
	router.Get("/conversations", answer(r.conversations))
	router.Get("/conversation", answer(r.conversation))
	router.Get("/conversation/messages", answer(r.messages))
	router.Get("/conversation/message", answer(r.original))
}

func answer[T any](read func(context.Context, query) (T, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, request *http.Request) {
		ctx, cancel := context.WithTimeout(request.Context(), readTimeout)
		defer cancel()
		var value T
		q, err := readQuery(request.URL)
		if err == nil {
			value, err = read(ctx, q)
		}
		if err == nil {
			err = web.WriteJSON(w, http.StatusOK, value)
		}
		if err != nil {
			apierror.Write(w, err)
		}
	}
}

func readQuery(address *url.URL) (query, error) {
	q := query{Values: address.Query(), now: time.Now()}
	q.ref = store.Ref{Tenant: q.Get("tenant"), Conversation: q.Get("id")}
	if strings.Contains(address.Path+"/", "/conversation/") && (q.ref.Tenant == "" || q.ref.Conversation == "") {
		return q, badQuery("name the conversation with tenant and id, as /api/conversations gives them")
	}
	q.period = periods[cmp.Or(q.Get("period"), "month")]
	if q.period.buckets == 0 {
		return q, badQuery("period must be hour, day, week, month or year, not %q", q.Get("period"))
	}
	for name, into := range map[string]*int{"offset": &q.offset, "index": &q.index, "limit": &q.limit} {
		number, err := strconv.Atoi(cmp.Or(q.Get(name), "0"))
		if err != nil || number < 0 {
			return q, badQuery("%s must be a whole number from 0, not %q", name, q.Get(name))
		}
		*into = number
	}
	return q, nil
}

func badQuery(format string, args ...any) error {
	return apierror.New(http.StatusBadRequest, "invalid_query", format, args...)
}
