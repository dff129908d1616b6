package admin

import (
	"embed"
	"io/fs"
	"net/http"
	"path"

	g "maragu.dev/gomponents"
	"maragu.dev/gomponents/html"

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

//go:embed assets
var embedded embed.FS

const icon = "assets/icon.svg"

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
	_ = h.frame(page, g.Raw(string(content))).Render(w) // fails only when the caller has left
}

// frame puts a page's content, which is the binary's own, under the navigation.
func (h *Handler) frame(page Page, content g.Node) g.Node {
	own := "assets/" + page.Name + "/" + page.Name
	return html.Doctype(html.HTML(html.Lang("en"),
		html.Head(
			html.Meta(html.Charset("utf-8")),
			html.Meta(html.Name("viewport"), html.Content("width=device-width, initial-scale=1")),
			html.TitleEl(g.Text(page.Title+" · winnow")),
			html.Link(html.Rel("icon"), html.Href(icon)),
			html.Link(html.Rel("stylesheet"), html.Href("assets/ui.css")),
			html.Link(html.Rel("stylesheet"), html.Href(own+".css")),
			html.Script(html.Type("module"), html.Src(own+".js"))),
		html.Body(
			html.Header(
				html.A(html.Class("brand"), html.Href("./"), html.Img(html.Src(icon), html.Alt(""), html.Width("22"), html.Height("22")), g.Text("winnow")),
				html.Nav(html.Aria("label", "Pages"), g.Map(h.pages, func(other Page) g.Node {
					return html.A(html.Href(other.Name), g.If(other.Name == page.Name, html.Aria("current", "page")), g.Text(other.Title))
				}))),
			html.Main(
				html.P(html.ID("failure"), html.Class("notice bad"), html.Role("alert"), g.Attr("hidden")),
				html.NoScript(html.P(html.Class("notice"), g.Text("The dashboard needs JavaScript. The same figures are under /api."))),
				content))))
}
