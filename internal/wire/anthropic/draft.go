package anthropic

import (
	"bytes"

	"winnow/internal/base/rawjson"
)

// A draft is a block that arrives in deltas.
type draft struct {
	start rawjson.Value
	// text holds the block's text or thinking so far, with its JSON escapes.
	text      []byte
	input     []byte
	citations []rawjson.Value
	replaced  rawjson.Value // members that overwrite those of start
}

func (d *draft) add(delta rawjson.Value) {
	for name, value := range delta.Members() {
		switch name {
		case "type":
		case "text", "thinking":
			if value.IsString() {
				d.text = append(d.text, value[1:len(value)-1]...)
			}
		case "partial_json":
			d.input = append(d.input, value.Text()...)
		case "citation":
			d.citations = append(d.citations, bytes.Clone(value))
		case "signature":
			// The API sends a signature whole, but gateways split it across deltas.
			d.replaced = d.replaced.With(name, d.replaced.Get(name).Join(value))
		case "content", "encrypted_content":
			d.replaced = d.replaced.With(name, value)
		}
	}
}

func (d *draft) value() rawjson.Value {
	block := d.start
	if !block.IsObject() {
		block = rawjson.Object()
	}
	if kind := kindOf(block); kind == "text" || kind == "thinking" {
		block = block.With(kind, block.Get(kind).Join(rawjson.Value(`"`+string(d.text)+`"`)))
	}
	if input := rawjson.Value(bytes.TrimSpace(d.input)); input.IsObject() && rawjson.Check(input) == nil {
		block = block.With("input", input)
	}
	if len(d.citations) > 0 {
		block = block.With("citations", block.Get("citations").Extend(d.citations...))
	}
	for name, value := range d.replaced.Members() {
		block = block.With(name, value)
	}
	return block
}
