package proxy

import (
	"regexp"
	"slices"
	"strings"

	"winnow/internal/base/rawjson"
)

// The type "references" lists the stored things that a request's body names by id, such
// as files and earlier replies. The provider stores these things for an API key.
type references struct {
	// replies holds the ids of earlier replies in Anthropic's threads.
	replies []string
	// items holds the ids of stored items of the Responses API.
	items []string
	// reasoning holds the ids of reasoning items that came without their text.
	reasoning []string
	// routes covers every other kind of stored thing, such as a file or a container. It
	// holds the path at which a GET would read each thing, such as /v1/files/ID.
	routes []string
}

// nests lists the JSON members that can contain a reference. Other members, such as a
// tool's arguments, are the client's own data. A file_id in such data need not name
// anything at the provider.
//
// Google accepts both fileData and file_data. So before a member's name is looked up in
// nests or routeOf, the name is put in lower case and its underscores are removed.
var nests = strings.Fields(`messages input content contents parts output prompt variables tools thread conversation
	container environment file source inputimagemask filedata filesearch systeminstruction functionresponse
	toolresult document image video s3location`)

// routeOf maps a member, or PARENT.MEMBER, to the route of the thing that it names.
var routeOf = map[string]string{
	"fileid": "/v1/files/", "fileids": "/v1/files/", "fileuri": "/v1/files/", "s3location.uri": "/v1/files/",
	"container": "/v1/containers/", "container.id": "/v1/containers/", "environment.containerid": "/v1/containers/",
	"conversation": "/v1/conversations/", "conversation.id": "/v1/conversations/",
	"vectorstoreids": "/v1/vector_stores/", "cachedcontent": "/v1beta/", "filesearchstorenames": "/v1beta/",
}

// isPublicURL reports whether an id is really a public URL, which names nothing that the
// provider stores. In Gemini, the same member can hold either a public URL or the
// address of a stored file.
func isPublicURL(id string) bool {
	return strings.HasPrefix(id, "http") && !googleStorage.MatchString(id)
}

var googleStorage = regexp.MustCompile(`(?i)googleapis|cloud\.google`)

// read adds the references in the value that begins at an offset, in one pass. It returns
// the offset after that value, or -1 if the JSON is malformed or absurdly deep.
func (r *references) read(data []byte, at int, parent string, depth int) int {
	const maxDepth = 64
	switch {
	case at >= len(data) || depth > maxDepth:
		return -1
	case data[at] == '[':
		return rawjson.WalkArray(data, at, func(start int) int { return r.read(data, start, parent, depth+1) })
	case data[at] != '{':
		return rawjson.SkipValue(data, at)
	}
	var kind, id string
	var routes []string
	hasText := false
	end := rawjson.WalkObject(data, at, func(quoted rawjson.Value, _, start int) (end int) {
		name := strings.ReplaceAll(strings.ToLower(quoted.Text()), "_", "")
		// At the top level, "input" is the history. At any deeper level, "input" holds a
		// tool call's arguments.
		if parent == "variables" || slices.Contains(nests, name) && (name != "input" || depth == 0) {
			end = r.read(data, start, name, depth+1)
		} else {
			end = rawjson.SkipValue(data, start)
		}
		if end < 0 {
			return -1
		}
		switch value, route := rawjson.Value(data[start:end]), routeOf[name]+routeOf[parent+"."+name]; {
		case route != "" && !value.IsObject():
			for id := range value.Strings() {
				if id != "" && !isPublicURL(id) {
					routes = append(routes, route+id)
				}
			}
		case name == "previousmessageid" && parent == "thread":
			r.replies = append(r.replies, value.Text())
		case quoted.Is("type"):
			kind = value.Text()
		case quoted.Is("id"):
			id = value.Text()
		case quoted.Is("content"), quoted.Is("encrypted_content"):
			hasText = hasText || !value.IsEmpty()
		}
		return end
	})
	switch isItem := parent == "input" && id != ""; {
	case isItem && (kind == "item_reference" || kind == "" && !hasText):
		r.items = append(r.items, id)
	case isItem && kind == "reasoning" && !hasText:
		r.reasoning = append(r.reasoning, id)
	}
	// The output of code execution is skipped, since it only repeats the id of a file that
	// the provider made.
	if !strings.HasSuffix(kind, "code_execution_output") {
		r.routes = append(r.routes, routes...)
	}
	return end
}
