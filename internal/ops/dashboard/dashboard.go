// Package dashboard holds the pages of the admin listener. The features add the
// routes that these pages call.
package dashboard

import (
	"embed"
	"io/fs"

	"winnow/internal/ops/admin"
)

//go:embed files
var embedded embed.FS

// AddTo adds the pages, the savings first. Some of them need a store.
func AddTo(handler *admin.Handler, hasStore bool) {
	files, _ := fs.Sub(embedded, "files") // fails only for an invalid name
	add := func(name, title string) { handler.AddPage(admin.Page{Name: name, Title: title, Files: files}) }
	add("savings", "Savings")
	add("experiments", "Experiments")
	add("conversations", "Conversations")
	if hasStore {
		add("workspaces", "Workspaces")
		add("facts", "Facts")
		add("forget", "End users")
	}
}
