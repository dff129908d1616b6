package proxy

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"
	"go.opentelemetry.io/otel/trace/noop"

	"winnow/internal/history/recall"
	"winnow/internal/turn"
	"winnow/internal/wire"
)

// A tracer makes a request's spans. The spans hold names and figures, never a message's
// text, an upstream's error text or a credential.
type tracer struct {
	spans      trace.Tracer
	propagator propagation.TextMapPropagator
}

func newTracer(provider trace.TracerProvider, propagator propagation.TextMapPropagator) tracer {
	if provider == nil {
		// With an empty propagator, the caller's trace headers are forwarded unchanged.
		return tracer{noop.Tracer{}, propagation.NewCompositeTextMapPropagator()}
	}
	return tracer{provider.Tracer("winnow"), propagator}
}

func (t tracer) request(r *http.Request) (context.Context, trace.Span) {
	ctx := t.propagator.Extract(r.Context(), propagation.HeaderCarrier(r.Header))
	return t.spans.Start(ctx, r.Method, trace.WithSpanKind(trace.SpanKindServer),
		trace.WithAttributes(attribute.String("http.request.method", r.Method), attribute.String("url.path", clip(r.URL.Path))))
}

func (t tracer) step(ctx context.Context, name string, options ...trace.SpanStartOption) trace.Span {
	_, span := t.spans.Start(ctx, name, options...)
	return span
}

// pass adds the trace's context to the headers of a call to the upstream.
func (t tracer) pass(ctx context.Context, header http.Header) {
	t.propagator.Inject(ctx, propagation.HeaderCarrier(header))
}

func (t tracer) round(ctx context.Context, about subject, maker string, upstream *url.URL, header http.Header) trace.Span {
	span := t.step(ctx, strings.TrimSpace("chat "+about.model), trace.WithSpanKind(trace.SpanKindClient), trace.WithAttributes(
		attribute.String("gen_ai.operation.name", "chat"), attribute.String("gen_ai.provider.name", providerName(upstream.Hostname(), maker)),
		attribute.String("gen_ai.request.model", about.model), attribute.Bool("gen_ai.request.stream", about.stream),
		attribute.String("gen_ai.conversation.id", about.conversation), attribute.String("server.address", upstream.Hostname())))
	t.pass(trace.ContextWithSpan(ctx, span), header)
	return span
}

// providers maps a domain to the provider's name in OpenTelemetry's conventions. A
// provider that the conventions do not list has its ordinary name.
var providers = map[string]string{
	"openai.com": "openai", "anthropic.com": "anthropic", "azure.com": "azure.ai.openai",
	"services.ai.azure.com": "azure.ai.inference", "models.ai.azure.com": "azure.ai.inference", "amazonaws.com": "aws.bedrock", "api.aws": "aws.bedrock",
	"generativelanguage.googleapis.com": "gcp.gemini", "googleapis.com": "gcp.vertex_ai", "deepseek.com": "deepseek", "groq.com": "groq",
	"mistral.ai": "mistral_ai", "x.ai": "x_ai", "perplexity.ai": "perplexity", "cohere.com": "cohere", "cohere.ai": "cohere",
	"ml.cloud.ibm.com": "ibm.watsonx.ai", "moonshot.ai": "moonshot_ai", "moonshot.cn": "moonshot_ai", "openrouter.ai": "openrouter",
	"together.xyz": "together", "together.ai": "together", "fireworks.ai": "fireworks", "cerebras.ai": "cerebras", "z.ai": "z_ai",
}

// providerName returns the name of the provider at a host. For an unknown host, such as
// a gateway or a local server, it returns the maker of the API.
func providerName(host, maker string) string {
	for domain := strings.ToLower(host); domain != ""; _, domain, _ = strings.Cut(domain, ".") {
		if name, known := providers[domain]; known {
			return name
		}
	}
	return maker
}

func (t tracer) recall(ctx context.Context, reply wire.Reply) trace.Span {
	name, callID := recall.TextTool, ""
	if len(reply.Recalls) > 0 {
		name, callID = reply.Recalls[0].Name, reply.Recalls[0].ID
	} else if question, _ := recall.FromLine(reply.Line); question.Meta {
		name = recall.MetaTool
	}
	return t.step(ctx, "execute_tool "+name, trace.WithAttributes(attribute.String("gen_ai.operation.name", "execute_tool"),
		attribute.String("gen_ai.tool.name", name), attribute.String("gen_ai.tool.call.id", clip(callID))))
}

func endSpan(span trace.Span, failed bool, kind string) {
	if failed {
		span.SetStatus(codes.Error, "")
		span.SetAttributes(attribute.String("error.type", kind))
	}
	span.End()
}

func endRecallSpan(span trace.Span, recalls, misses int) {
	span.SetAttributes(attribute.Int("winnow.recalls", recalls), attribute.Int("winnow.recall.misses", misses))
	span.End()
}

func endPlanSpan(span trace.Span, p *prepared) {
	span.SetAttributes(attribute.String("winnow.policy", p.choice.Policy), attribute.String("winnow.why", string(p.view.Verdict().Cause)),
		attribute.Int("winnow.budget", p.choice.limits.Budget),
		attribute.Bool("winnow.compacted", p.view.Compacted))
	span.End()
}

func endRoundSpan(span trace.Span, round turn.Round) {
	if !span.IsRecording() {
		return
	}
	span.SetAttributes(attribute.Int("winnow.tokens.sent", round.Sent), attribute.Bool("winnow.hidden", round.Hidden()),
		attribute.Int("http.response.status_code", round.Status))
	usage := round.Usage
	if usage.Reported {
		span.SetAttributes(attribute.Int("gen_ai.usage.input_tokens", usage.Input), attribute.Int("gen_ai.usage.output_tokens", usage.Output))
	}
	if usage.CacheReported {
		span.SetAttributes(attribute.Int("gen_ai.usage.cache_read.input_tokens", usage.CacheRead),
			attribute.Int("gen_ai.usage.cache_write.input_tokens", usage.CacheWrite))
	}
	if usage.ResponseID != "" {
		span.SetAttributes(attribute.String("gen_ai.response.id", clip(usage.ResponseID)),
			attribute.String("gen_ai.response.model", clip(usage.Model)))
	}
	if usage.Finish != "" {
		span.SetAttributes(attribute.StringSlice("gen_ai.response.finish_reasons", []string{clip(usage.Finish)}))
	}
	endSpan(span, round.Status == 0 || round.Status >= http.StatusBadRequest, strconv.Itoa(round.Status))
}

func endRequestSpan(span trace.Span, r *turn.Record) {
	if !span.IsRecording() {
		return
	}
	span.SetName("winnow " + cmp.Or(r.Format, "pass-through"))
	span.SetAttributes(attribute.Int("http.response.status_code", r.Status))
	if r.Unmanaged != "" {
		span.SetAttributes(attribute.String("winnow.unmanaged", r.Unmanaged))
	}
	if r.Arm != "" {
		span.SetAttributes(attribute.String("winnow.arm", r.Arm))
	}
	if r.History != nil {
		span.SetAttributes(
			attribute.String("gen_ai.conversation.id", r.Conversation), attribute.String("gen_ai.request.model", r.Model),
			attribute.String("winnow.conversation", r.Conversation), attribute.String("winnow.policy", r.Policy),
			attribute.Int("winnow.tokens.in", r.TokensIn), attribute.Int("winnow.tokens.sent", r.TokensSent),
			attribute.Int("winnow.tokens.saved", tokensSaved(r)), attribute.Int("winnow.recalls", r.Recalls),
			attribute.Bool("winnow.over_budget", r.OverBudget), attribute.Bool("winnow.observed", r.Observed))
	}
	endSpan(span, r.UpstreamFault || r.Status >= http.StatusInternalServerError, "upstream_fault")
}
