package telemetry

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"winnow/internal/ops/stats"
	"winnow/internal/turn"
)

// perView are the counters that have a view's labels.
var perView = []struct {
	figure     stats.Figure
	name, help string
}{
	{stats.Steps, "steps", "Managed requests that were answered."},
	{stats.UnpricedCalls, "unpriced_calls", "Calls that the provider bills and winnow could not price."},
	{stats.EstimatedSteps, "estimated_steps", "Steps whose cost does not come from reported usage."},
	{stats.TokensIn, "tokens_in", "Tokens in the clients' prompts, by winnow's count."},
	{stats.TokensSent, "tokens_sent", "Tokens in the views, by winnow's count."},
	{stats.InputTokens, "tokens_billed", "Input tokens of all rounds, by the upstream's count."},
	{stats.OutputTokens, "tokens_output", "Output tokens of all rounds."},
	{stats.CacheReadTokens, "tokens_cached", "Input tokens read from the upstream's cache."},
	{stats.CacheWriteTokens, "tokens_cache_written", "Input tokens written to the upstream's cache."},
	{stats.RecallTokens, "tokens_recall", "Input and output tokens of hidden recall rounds."},
	{stats.Compactions, "compactions", "Steps at which the view's prefix moved."},
	{stats.ClientCompactions, "client_compactions", "Times that this replica saw a client compact its own history."},
	{stats.OverBudget, "over_budget", "Requests whose smallest view was over the budget."},
	{stats.Recalls, "recalls", "Recalls that winnow answered."},
	{stats.RecallMisses, "recall_misses", "Recalls that found nothing."},
	{stats.RepeatedCalls, "repeated_calls", "Tool calls that the conversation had made before."},
}

// Metrics serves /metrics. It is safe for concurrent use.
type Metrics struct {
	http.Handler
	factory promauto.Factory

	counters               []*prometheus.CounterVec // in perView's order
	added, duration        *prometheus.HistogramVec
	requests, unsaved      *prometheus.CounterVec
	cost, baseline, causes *prometheus.CounterVec
	ownTokens, ownCost     *prometheus.CounterVec
	ownCalls, facts        *prometheus.CounterVec

	storeFaults, archiveMisses, upstreamFaults prometheus.Counter
}

// NewMetrics returns metrics in a registry of their own.
func NewMetrics() *Metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	m := &Metrics{Handler: promhttp.HandlerFor(registry, promhttp.HandlerOpts{}), factory: promauto.With(registry)}

	labels := []string{"policy", "arm", "mode"}
	for _, c := range perView {
		m.counters = append(m.counters, m.counter(c.name, c.help, labels...))
	}
	m.added = m.factory.NewHistogramVec(prometheus.HistogramOpts{
		Name: "winnow_added_latency_seconds", Help: "A managed request's time in winnow, waiting for neither side.",
		Buckets: []float64{0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5},
	}, labels)
	m.duration = m.factory.NewHistogramVec(prometheus.HistogramOpts{
		Name: "winnow_request_duration_seconds", Help: "A managed request's whole time.",
		Buckets: []float64{0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 120, 300, 600},
	}, labels)
	moneyLabels := append(slices.Clip(labels), "currency", "client", "model")
	m.cost = m.counter("cost", "What the rounds cost. Never sum over currencies.", moneyLabels...)
	m.baseline = m.counter("estimated_baseline_cost", "An estimate of the cost without winnow.", moneyLabels...)
	m.causes = m.counter("compaction_causes", "Compactions, by what called for them.", "cause")
	m.requests = m.counter("requests", "Requests to the upstream's routes, by the class of their status.", "status")
	m.unsaved = m.counter("requests_without_saving", "Requests that saved nothing, by the reason.", "reason")
	m.facts = m.counter("facts", "What happened to facts, faults included.", "event")
	m.ownCalls = m.counter("own_calls", "winnow's own model calls, for rules and facts.", "purpose", "failed")
	m.ownTokens = m.counter("own_tokens", "Tokens of winnow's own model calls.", "purpose")
	m.ownCost = m.counter("own_cost", "What winnow's own model calls cost.", "purpose", "currency")
	m.storeFaults = m.counter("store_faults", "Calls to the store that failed during a request.").WithLabelValues()
	m.archiveMisses = m.counter("archive_misses", "Histories that were not stored before their reply ended.").WithLabelValues()
	m.upstreamFaults = m.counter("upstream_faults", "Requests whose upstream was unreachable, broke off, or gave 429 or 5xx.").WithLabelValues()
	return m
}

func counterOptions(name, help string) prometheus.CounterOpts {
	return prometheus.CounterOpts{Name: "winnow_" + name + "_total", Help: help}
}

func (m *Metrics) counter(name, help string, labels ...string) *prometheus.CounterVec {
	return m.factory.NewCounterVec(counterOptions(name, help), labels)
}

// Watch serves a count that is kept elsewhere, as winnow_NAME_total.
func (m *Metrics) Watch(name, help string, count func() int64) {
	m.factory.NewCounterFunc(counterOptions(name, help), func() float64 { return float64(count()) })
}

// Observe counts a finished request and its figures.
func (m *Metrics) Observe(record *turn.Record, figures *stats.Sum) {
	if !record.IsPing() {
		m.requests.WithLabelValues(statusClass(record.Status)).Inc()
	}
	if reason, ok := figures.Reason(); ok {
		m.unsaved.WithLabelValues(reason.String()).Inc()
	}
	m.storeFaults.Add(figures.Value(stats.StoreFaults))
	m.archiveMisses.Add(figures.Value(stats.ArchiveMisses))
	m.upstreamFaults.Add(figures.Value(stats.UpstreamFaults))
	// The policy of a refused request may be any text from a header.
	if record.History == nil && !record.IsPing() {
		return
	}
	arm := record.Arm
	if record.Overridden {
		arm = ""
	}
	labels := viewLabels(record.Policy, arm, record.Observed)
	m.countView(labels, &figures.Figures)
	// The client is a configured one, and the model is one of the catalogue's.
	moneyLabels := append(slices.Clip(labels), figures.Currency, record.Caller.Name, cmp.Or(figures.Model, "other"))
	m.cost.WithLabelValues(moneyLabels...).Add(figures.Value(stats.Cost))
	m.baseline.WithLabelValues(moneyLabels...).Add(figures.Value(stats.BaselineCost))
	if figures.Value(stats.Compactions) > 0 {
		m.causes.WithLabelValues(string(record.Verdict.Cause)).Inc()
	}
	if !record.IsPing() {
		m.added.WithLabelValues(labels...).Observe(record.Added.Seconds())
		m.duration.WithLabelValues(labels...).Observe(record.Duration.Seconds())
	}
}

// viewLabels come from the configuration or from a closed list. A caller's words
// (models, conversations, paths) are never labels.
func viewLabels(policy, arm string, observed bool) []string {
	if observed {
		return []string{policy, arm, "observed"}
	}
	return []string{policy, arm, "live"}
}

func (m *Metrics) countView(labels []string, figures *stats.Figures) {
	for i, c := range perView {
		m.counters[i].WithLabelValues(labels...).Add(max(figures.Value(c.figure), 0))
	}
}

// ModelCall counts one of winnow's own calls. The purpose is a constant.
func (m *Metrics) ModelCall(purpose string, failed bool, figures *stats.Sum) {
	m.ownCalls.WithLabelValues(purpose, strconv.FormatBool(failed)).Inc()
	m.ownTokens.WithLabelValues(purpose).Add(figures.Value(stats.OwnTokens))
	m.ownCost.WithLabelValues(purpose, figures.Currency).Add(figures.Value(stats.OwnCost))
}

// FactEvent counts what happened to facts. The event is a constant.
func (m *Metrics) FactEvent(event string, count int) {
	m.facts.WithLabelValues(event).Add(float64(max(count, 0)))
}

// Expect serves a view's metrics at zero, so that a rate sees its first request.
func (m *Metrics) Expect(policy, arm string, observed bool) {
	labels := viewLabels(policy, arm, observed)
	m.countView(labels, &stats.Figures{})
	m.added.WithLabelValues(labels...)
	m.duration.WithLabelValues(labels...)
}

func statusClass(status int) string {
	if status < 100 || status > 599 {
		return "none"
	}
	return strconv.Itoa(status/100) + "xx"
}
