// Package audit logs who reached for stored text, and who was turned away.
package audit

import (
	"log/slog"
	"net/http"
	"time"
)

// Refused is the event of a request that has no valid token or key.
const Refused = "token_refused"

// Access returns the event of a request that is let in.
func Access(r *http.Request) string {
	if r.Method == http.MethodGet {
		return "read"
	}
	return "write"
}

const maxValue = 512

// Log writes a line with the message "audit", whatever the logger's level. The
// line has neither the query nor the headers, which may hold a key.
func Log(logger *slog.Logger, r *http.Request, event string, details ...slog.Attr) {
	record := slog.NewRecord(time.Now(), slog.LevelInfo, "audit", 0)
	record.AddAttrs(slog.String("event", event), slog.String("remote", r.RemoteAddr), Text("method", r.Method), Text("path", r.URL.Path))
	record.AddAttrs(details...)
	_ = logger.Handler().Handle(r.Context(), record) // there is nowhere else to report it
}

// Text is [slog.String] for a value whose length the caller of a route chose.
func Text(name, value string) slog.Attr {
	return slog.String(name, value[:min(len(value), maxValue)])
}
