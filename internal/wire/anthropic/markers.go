package anthropic

import (
	"bytes"
	"slices"
	"time"

	"winnow/internal/base/rawjson"
	"winnow/internal/wire"
)

const (
	markerName = "cache_control"
	maxMarkers = 4
)

func lifetime(marker rawjson.Value) time.Duration {
	if marker.Get("ttl").Is("1h") {
		return time.Hour
	}
	return 5 * time.Minute
}

// markersIn returns the cache markers on blocks, and on the blocks inside results.
func markersIn(blocks []rawjson.Value) []rawjson.Value {
	var markers []rawjson.Value
	for _, block := range blocks {
		if !bytes.Contains(block, []byte(markerName)) {
			continue
		}
		for _, marked := range append(block.Get("content").Elements(), block) {
			if marker := marked.Get(markerName); marker.IsObject() {
				markers = append(markers, marker)
			}
		}
	}
	return markers
}

// envelopeMarkers returns the markers outside the history, in the order of the prompt.
// A marker at the top level of the request comes last, because the API applies it to
// the last block.
func envelopeMarkers(envelope rawjson.Indexed) []rawjson.Value {
	var tools, system, automatic []rawjson.Value
	for name, value := range envelope.Members() {
		switch {
		case name == markerName && value.IsObject():
			automatic = []rawjson.Value{value}
		case name == "tools" && bytes.Contains(value, []byte(markerName)):
			tools = markersIn(value.Elements())
		case name == "system":
			system = markersIn(value.Elements())
		}
	}
	return slices.Concat(tools, system, automatic)
}

// placeMarkers places the cache markers in a view. Each of the client's markers stays on its
// message. If the view lacks that message, the marker moves to the nearest earlier message
// that can hold a marker.
//
// winnow then adds markers of its own, until the request has as many as the API allows.
// Its first choice is the end of the messages that the next compaction will not change.
// Its second choice is the end of the head, and its third is the last compaction's cut,
// after which the newer messages begin. A client that sets no marker has chosen not to
// cache, so winnow adds no marker to that client's requests.
func placeMarkers(prompt wire.Prompt, pieces []piece) {
	outside := envelopeMarkers(prompt.Envelope)
	count := len(outside)
	placed := make([]rawjson.Value, len(pieces)) // the first marker of each piece
	if automatic := prompt.Envelope.Get(markerName); automatic.IsObject() && len(pieces) > 0 {
		placed[len(pieces)-1] = automatic
	}
	for i, m := range prompt.History.Messages {
		if m.Rare().CacheTTL == 0 {
			continue
		}
		markers := markersIn(asBlocks(rawjson.Value(m.Raw).Get("content")))
		to := lastMarkable(pieces, func(p piece) bool { return p.At <= i })
		from := slices.IndexFunc(pieces, func(p piece) bool { return p.Of != nil && p.At == i })
		if len(markers) > 0 && from >= 0 && from == to && bytes.Equal(pieces[from].Raw, m.Raw) && (placed[to] == nil || to == len(pieces)-1) {
			placed[to], count = markers[0], count+len(markers)
			continue
		}
		if from >= 0 {
			pieces[from].Raw = unmark(pieces[from].Raw)
			if placed[from] != nil && from < len(pieces)-1 {
				// Restore the marker that was moved here from another message.
				pieces[from].Raw = mark(pieces[from].Raw, placed[from])
			}
		}
		if len(markers) > 0 && to >= 0 && placed[to] == nil {
			pieces[to].Raw, placed[to], count = mark(pieces[to].Raw, markers[0]), markers[0], count+1
		}
	}

	if prompt.Still == 0 {
		return
	}
	for _, end := range []int{prompt.Stable, prompt.History.Head, prompt.Still} {
		to := lastMarkable(pieces, func(p piece) bool { return p.Of != nil && p.At < end })
		if count == 0 || count >= maxMarkers || to < 0 || placed[to] != nil {
			continue
		}
		// The new marker is a copy of a neighbouring marker, because the API demands that
		// markers with longer lifetimes come first.
		neighbours := slices.Concat(outside, placed[:to])
		slices.Reverse(neighbours)
		neighbours = slices.Concat(placed[to:], neighbours)
		marker := neighbours[slices.IndexFunc(neighbours, func(m rawjson.Value) bool { return m != nil })]
		pieces[to].Raw, placed[to], count = mark(pieces[to].Raw, marker), marker, count+1
	}
}

// lastMarkable returns the last of the eligible pieces that can take a marker, or -1.
func lastMarkable(pieces []piece, eligible func(piece) bool) int {
	for i, p := range slices.Backward(pieces) {
		// The API refuses a marker on a system message that lasts for only one turn.
		if eligible(p) && !p.Raw.Get("clear_at").Is("next_user_message") && slices.ContainsFunc(asBlocks(p.Raw.Get("content")), takesMarker) {
			return i
		}
	}
	return -1
}

func takesMarker(block rawjson.Value) bool {
	switch kind := kindOf(block); kind {
	case "text":
		return !block.Get("text").IsBlank()
	case "image", "document", "search_result", "tool_addition", "tool_removal", "compaction":
		return true
	default:
		return isCall(kind) || isResult(kind)
	}
}

func mark(message, marker rawjson.Value) rawjson.Value {
	blocks := asBlocks(message.Get("content"))
	for i, block := range slices.Backward(blocks) {
		if takesMarker(block) {
			blocks[i] = block.With(markerName, marker)
			break
		}
	}
	return message.With("content", rawjson.Array(blocks...))
}

func unmark(message rawjson.Value) rawjson.Value {
	blocks := message.Get("content").Elements()
	if len(markersIn(blocks)) == 0 {
		return message
	}
	for i, block := range blocks {
		inner := block.Get("content").Elements()
		if len(markersIn(inner)) > 0 {
			for k := range inner {
				inner[k] = inner[k].Without(markerName)
			}
			block = block.With("content", rawjson.Array(inner...))
		}
		blocks[i] = block.Without(markerName)
	}
	return message.With("content", rawjson.Array(blocks...))
}
