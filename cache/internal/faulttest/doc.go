// Package faulttest holds only tests. They run the winnow binary, and then make its
// store fail or kill the winnow process.
package faulttest
