// Package dashboard holds the pages that show package stats' figures.
package dashboard

import (
	"embed"
	"io/fs"

	"winnow/internal/ops/admin"
)

//go:embed files
var embedded embed.FS

// AddTo adds the pages, the savings first.
func AddTo(handler *admin.Handler) {
	files, _ := fs.Sub(embedded, "files") // fails only for an invalid name
	handler.AddPage(admin.Page{Name: "savings", Title: "Savings", Files: files})
	handler.AddPage(admin.Page{Name: "experiments", Title: "Experiments", Files: files})
	handler.AddPage(admin.Page{Name: "conversations", Title: "Conversations", Files: files})
}
