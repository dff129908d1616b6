package workspace

import (
	"bytes"
	"cmp"
	"encoding/json"
	"io"
	"mime"
	"mime/multipart"
	"net/http"
	"path"
	"strings"

	"winnow/internal/memory/contract"
	"winnow/internal/web"
	"winnow/internal/web/apierror"
)

const (
	// MaxData is the most bytes of data in one request.
	MaxData      = 32 << 20
	changesNamed = 20
)

// A Refresh says that data keeps an artifact's contract.
type Refresh struct {
	Artifact Artifact       `json:"artifact"`
	Rows     map[string]int `json:"rows"`
	Notes    []string       `json:"notes"`
}

// A Stop is a refresh's error in the usual shape, with the changes beside it.
type Stop struct {
	Error   json.RawMessage   `json:"error"`
	Changes []contract.Change `json:"changes"`
	Notes   []string          `json:"notes"`
}

func postProfile(r *http.Request, ws Workspace) (contract.Profile, error) {
	return examine(r, ws.body, (*contract.Data).Profile)
}

func (s *Service) postRefresh(w http.ResponseWriter, r *http.Request, ws Workspace) error {
	artifact, err := s.getArtifact(r, ws)
	if err != nil {
		return err
	}
	report, err := examine(r, ws.body, func(data *contract.Data) (contract.Report, error) { return data.Check(artifact.Contract) })
	if err != nil {
		return err
	}
	ws.beginAnswer(w)
	if len(report.Changes) == 0 {
		return web.WriteJSON(w, http.StatusOK, Refresh{artifact, report.Rows, report.Notes})
	}
	var named []string
	for _, change := range report.Changes[:min(len(report.Changes), changesNamed)] {
		named = append(named, change.Message)
	}
	if len(report.Changes) > changesNamed {
		named = append(named, "and more")
	}
	stop := apierror.New(http.StatusConflict, "contract_changed", "the data no longer fits version %d of %q: %s",
		artifact.Number, artifact.Name, strings.Join(named, "; "))
	answer := Stop{Changes: report.Changes, Notes: report.Notes}
	if err := json.Unmarshal(stop.Body(), &answer); err != nil {
		return err
	}
	return web.WriteJSON(w, stop.Status, answer)
}

// examine reads a request's data and returns what look makes of it. The data
// is never stored.
func examine[T any](r *http.Request, body []byte, look func(*contract.Data) (T, error)) (T, error) {
	var result T
	options, err := readOptions(r)
	if err != nil {
		return result, err
	}
	files, err := readFiles(r, body)
	if err != nil {
		return result, err
	}
	data, err := contract.Read(files, options)
	if err == nil {
		result, err = look(data)
	}
	if err != nil {
		return result, apierror.New(http.StatusBadRequest, "data_unreadable", "%v", err)
	}
	return result, nil
}

func readOptions(r *http.Request) (options contract.Options, err error) {
	if strings.Contains(r.URL.RawQuery, ";") { // net/url would drop the parameter
		return options, invalid("write a ; in the query as %%3B")
	}
	query := r.URL.Query()
	options = contract.Options{Encoding: query.Get("encoding"), Delimiter: query.Get("delimiter"), Decimal: query.Get("decimal"), Units: map[string]string{}}
	for _, stated := range query["unit"] {
		at := strings.LastIndexByte(stated, '=')
		if at < 1 || at == len(stated)-1 {
			return options, invalid("the option unit is written COLUMN=UNIT")
		}
		options.Units[stated[:at]] = stated[at+1:]
	}
	options.HeaderLine, err = queryNumber(r, "header_line")
	return options, err
}

// readFiles takes the body as one table, or each part of a form as one.
func readFiles(r *http.Request, body []byte) ([]contract.File, error) {
	mediaType, parameters, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))
	if mediaType != "multipart/form-data" {
		return []contract.File{{Name: cmp.Or(r.URL.Query().Get("table"), "data"), Content: body}}, nil
	}
	var files []contract.File
	for form := multipart.NewReader(bytes.NewReader(body), parameters["boundary"]); ; {
		part, err := form.NextPart()
		if err == io.EOF { //nolint:errorlint // a wrapped EOF is a form that was cut short
			return files, nil
		}
		if len(files) == contract.MaxTables {
			return nil, invalid("the form has over %d parts", contract.MaxTables)
		}
		var content []byte
		if err == nil {
			content, err = io.ReadAll(part)
		}
		if err != nil {
			return nil, invalid("reading the form: %v", err)
		}
		name := part.FormName()
		if name == "file" || name == "" {
			name = cmp.Or(strings.TrimSuffix(part.FileName(), path.Ext(part.FileName())), "data")
		}
		files = append(files, contract.File{Name: name, Content: content})
	}
}
