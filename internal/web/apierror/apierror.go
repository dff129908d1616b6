// Package apierror writes winnow's own errors, in OpenAI's shape.
package apierror

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"winnow/internal/web"
)

// An Error is a failure that a caller may read.
type Error struct {
	Status  int
	Code    string
	Message string
}

// New returns an error whose message names the cause.
func New(status int, code, format string, args ...any) *Error {
	return &Error{Status: status, Code: code, Message: fmt.Sprintf(format, args...)}
}

func (e *Error) Error() string { return e.Message }

// From returns the Error in err's chain, or else describes err as a 500.
func From(err error) *Error {
	if known, ok := errors.AsType[*Error](err); ok {
		return known
	}
	return New(http.StatusInternalServerError, "internal_error", "%v", err)
}

// Store describes a failed call to the store.
func Store(err error) *Error {
	return New(http.StatusServiceUnavailable, "store_unavailable", "the store failed: %v", err)
}

// Body returns the error as a JSON object on one line.
func (e *Error) Body() []byte {
	type detail struct {
		Message string  `json:"message"`
		Type    string  `json:"type"`
		Param   *string `json:"param"`
		Code    string  `json:"code"`
	}
	kind := "invalid_request_error"
	if e.Status >= http.StatusInternalServerError {
		kind = "server_error"
	}
	body, _ := json.Marshal(struct { // strings always encode
		Error detail `json:"error"`
	}{detail{Message: "winnow: " + e.Message, Type: kind, Code: e.Code}})
	return body
}

// Write answers a request with err.
func Write(w http.ResponseWriter, err error) {
	known := From(err)
	known.WriteAs(w, known.Body())
}

// WriteAs answers a request with the error in a provider's own shape.
func (e *Error) WriteAs(w http.ResponseWriter, body []byte) {
	switch e.Status {
	case http.StatusServiceUnavailable:
		w.Header().Set("Retry-After", "1")
	case http.StatusConflict:
		w.Header().Set("X-Should-Retry", "false") // OpenAI's SDKs take a 409 for a passing lock
	}
	web.WriteRawJSON(w, e.Status, append(body, '\n'))
}
