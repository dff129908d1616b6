package items

import "winnow/internal/history"

// An Origin is the action that a message made or answers.
type Origin struct {
	Tool string // empty for a text agent, or for calls of several tools
	File int32  // the first value in the action that names a file, or None
}

func (x *Index) findOrigins() {
	h := x.History
	x.Origins = make([]Origin, len(h.Messages))
	for i := range h.Head {
		x.Origins[i].File = None
	}
	for u, unit := range h.Units {
		file := int32(None)
		var causes []*history.Call
		if h.HasCalls {
			causes = h.Causes(u)
		}
		for i := unit.Start; i < unit.End; i++ {
			switch m := h.Messages[i]; {
			case m.Role == history.Model:
				file = x.fileInAction(i)
				x.Origins[i] = Origin{soleTool(m.Calls), file}
			case causes == nil:
				x.Origins[i].File = file
			case causes[i-unit.Start] == nil:
				x.Origins[i].File = None
			default:
				x.Origins[i] = Origin{causes[i-unit.Start].Name, x.fileIn(causes[i-unit.Start].Values())}
			}
		}
	}
}

func soleTool(calls []history.Call) (name string) {
	for i, call := range calls {
		if i > 0 && call.Name != name {
			return ""
		}
		name = call.Name
	}
	return name
}

func (x *Index) fileInAction(message int) int32 {
	start, end := x.Span(message)
	for _, place := range x.Places[start:end] {
		if !place.Action {
			continue
		}
		if file := x.fileIn(x.Lines[place.Line].Text); file != None {
			return file
		}
	}
	return None
}

func (x *Index) fileIn(text string) int32 {
	for _, value := range Values(text) {
		if item, known := x.valueItems[value]; known && NamesFile(value) {
			return item
		}
	}
	return None
}
