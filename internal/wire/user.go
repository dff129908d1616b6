package wire

import (
	"strings"

	"winnow/internal/base/rawjson"
)

// User returns the end user that a request names, or "". It looks for the same members in
// every format, because gateways copy these members from one format to another.
func (r *Request) User() string {
	var safety, user, metadata rawjson.Value
	for name, value := range r.Envelope.Members() {
		switch name {
		case "safety_identifier":
			safety = value
		case "user":
			user = value
		case "metadata":
			metadata = value.Get("user_id")
		}
	}
	for _, id := range []rawjson.Value{safety, user, metadata} {
		switch {
		case id.IsString() && strings.TrimSpace(id.Text()) != "":
			return id.Text()
		// An app may send a numeric id from its database.
		case !id.IsString() && !id.IsEmpty():
			return string(id.Compact())
		}
	}
	return ""
}
