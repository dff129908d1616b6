package provider

import (
	"bytes"
	"errors"
	"strings"
)

type responseEvent struct {
	Type     string
	Sequence int  `json:"sequence_number"`
	Index    *int `json:"output_index"`
	Delta    string
	Item     item
	Response response
	Error    *APIError
}

// A responseAssembly holds a Responses stream to what the SDKs rely on.
type responseAssembly struct {
	id     string
	items  []item
	deltas []string
}

func (a *responseAssembly) take(position int, event responseEvent) error {
	switch {
	case event.Error != nil:
		return event.Error
	case event.Response.Error != nil:
		return event.Response.Error
	case event.Sequence != position:
		return errors.New("the sequence number is out of step")
	case (position == 0) != (event.Type == "response.created"):
		return errors.New("response.created must come first, and once")
	case position == 0:
		a.id = event.Response.ID
	case event.Response.ID != "" && event.Response.ID != a.id:
		return errors.New("the response's id changes")
	case event.Type == "response.completed" && !bytes.Equal(encode(event.Response.Output), encode(a.items)):
		return errors.New("the output differs from the events")
	case event.Index != nil:
		return a.takeItem(*event.Index, event)
	}
	return nil
}

func (a *responseAssembly) takeItem(index int, event responseEvent) error {
	switch added := event.Type == "response.output_item.added"; {
	case added && index == len(a.items):
		a.items, a.deltas = append(a.items, event.Item), append(a.deltas, "")
	case added || index >= len(a.items):
		return errors.New("the output index is out of step")
	case strings.HasSuffix(event.Type, ".delta"):
		a.deltas[index] += event.Delta
	case event.Type == "response.output_item.done":
		a.items[index] = event.Item
		if event.Item.streamed() != a.deltas[index] {
			return errors.New("the item differs from its deltas")
		}
	}
	return nil
}
