package admin

import (
	"embed"
	"html/template"
	"io/fs"
	"net/http"
	"strings"

	"winnow/internal/web/apierror"
)

// A Page is one entry in the dashboard's navigation.
type Page struct {
	Name  string // the page is at /Name, and its files under /assets/Name/
	Title string

	// Files holds Name.html, which becomes the content of <main>, and
	// optionally Name.js, loaded as a module, and Name.css. Scripts import the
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

func sharedAssets() fs.FS {
	assets, _ := fs.Sub(embedded, "assets") // fails only for an invalid name
	return assets
}

// AddPage adds a page to the dashboard. The first one is also served at /.
func (h *Handler) AddPage(page Page) {
	h.pages = append(h.pages, page)
	h.router.Get("/"+page.Name, func(w http.ResponseWriter, _ *http.Request) { h.servePage(w, page) })
	h.serveFiles("/assets/"+page.Name+"/", page.Files)
}

func (h *Handler) serveHome(w http.ResponseWriter, r *http.Request) {
	if len(h.pages) == 0 {
		http.NotFound(w, r)
		return
	}
	h.servePage(w, h.pages[0])
}

func (h *Handler) servePage(w http.ResponseWriter, page Page) {
	content, err := fs.ReadFile(page.Files, page.Name+".html")
	if err != nil {
		apierror.Write(w, err)
		return
	}
	has := func(extension string) bool {
		_, err := fs.Stat(page.Files, page.Name+extension)
		return err == nil
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	_ = frame.Execute(w, struct { // fails only when the caller has left
		Page
		Pages               []Page
		Content             template.HTML
		HasScript, HasStyle bool
	}{page, h.pages, template.HTML(content), has(".js"), has(".css")}) // the binary's own file, so trusted
}

func (h *Handler) serveFiles(prefix string, files fs.FS) {
	h.router.Get(prefix+"{file}", func(w http.ResponseWriter, r *http.Request) {
		http.ServeFileFS(w, r, files, strings.TrimPrefix(r.URL.Path, prefix))
	})
}
