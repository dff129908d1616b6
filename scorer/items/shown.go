package items

// InValue calls show with a value and each of its parts.
func (x *Index) InValue(item int32, show func(item int32)) {
	show(item)
	for _, part := range x.Parts(item) {
		show(part)
	}
}

// InLine calls show with each item that a line shows, some more than once.
func (x *Index) InLine(line int32, show func(item int32)) {
	if item := x.Lines[line].Item; item != None {
		show(item)
	}
	for _, mention := range x.Mentions(line) {
		x.InValue(mention.Item, show)
	}
}

// InMessage is like InLine, for a message of the history.
func (x *Index) InMessage(message int, show func(item int32)) {
	start, end := x.Span(message)
	for _, place := range x.Places[start:end] {
		x.InLine(place.Line, show)
	}
}

// InText is like InLine, for text that need not be in the history.
func (x *Index) InText(text string, show func(item int32)) {
	for _, line := range splitLines(text) {
		if id, known := x.lineIDs[line]; known {
			x.InLine(id, show)
			continue
		}
		copied, _ := content(line)
		if item, known := x.lineItems[copied]; known {
			show(item)
		}
		for _, value := range Values(line) {
			if item, known := x.valueItems[value]; known {
				show(item)
			}
			for part := range parts(value) {
				if item, known := x.valueItems[part]; known {
					show(item)
				}
			}
		}
	}
}

// WrittenIn calls show with each item that stands in text in its own right,
// and not only as a part of a longer value.
func (x *Index) WrittenIn(text string, show func(item int32)) {
	for _, line := range splitLines(text) {
		copied, _ := content(line)
		if item, known := x.lineItems[copied]; known {
			show(item)
		}
		for _, value := range Values(line) {
			if item, known := x.valueItems[value]; known {
				show(item)
			}
		}
	}
}
