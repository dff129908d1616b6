//go:build !linux

package agent

import "net/http"

// fromOtherUser is always false here: only Linux tells whose a TCP connection is.
func fromOtherUser(*http.Request) bool { return false }
