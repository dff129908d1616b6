//go:build !linux

package local

// OtherUser always returns "" here: only Linux tells whose a TCP connection is.
func OtherUser(_, _ string) string { return "" }
