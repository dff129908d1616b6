package admin

import (
	"embed"
	"html/template"
	"io/fs"
	"net/http"
	"path"

	"winnow/internal/web/apierror"
)

// A Page is one entry in the dashboard's navigation.
type Page struct {
	Name  string // the page is at /Name, and its files under /assets/Name/
	Title string

	// Files holds Name.html, which becomes the content of <main>,
	// Name.js, loaded as a module, and Name.css. Scripts import the
	// shared helpers from "../ui.js". Pages may share one Files.
	Files fs.FS
}

var (
	//go:embed assets
	embedded embed.FS
	//go:embed frame.html
	frameSource string

	frame = template.Must(template.New("frame").Parse(frameSource))
)

// AddPage adds a page to the dashboard. The first one is also served at /.
func (h *Handler) AddPage(page Page) {
	serve := func(w http.ResponseWriter, _ *http.Request) { h.servePage(w, page) }
	if len(h.pages) == 0 {
		h.router.Get("/", serve)
	}
	h.pages = append(h.pages, page)
	h.router.Get("/"+page.Name, serve)
	h.router.Get("/assets/"+page.Name+"/{file}", func(w http.ResponseWriter, r *http.Request) {
		http.ServeFileFS(w, r, page.Files, path.Base(r.URL.Path))
	})
}

func (h *Handler) servePage(w http.ResponseWriter, page Page) {
	content, err := fs.ReadFile(page.Files, page.Name+".html")
	if err != nil {
		apierror.Write(w, err)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	_ = frame.Execute(w, struct { // fails only when the caller has left
		Page
		Pages   []Page
		Content template.HTML
	}{page, h.pages, template.HTML(content)}) // the binary's own file, so trusted
}
