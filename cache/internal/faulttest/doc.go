// Package faulttest holds only tests. They run the winnow binary while its store
// fails, and while it is itself killed.
package faulttest
