package wire

import (
	"strings"

	"winnow/internal/history/recall"
)

// maxHeld is the most bytes that a LineGate holds back.
const maxHeld = 2000

// A LineGate passes on a streamed text as it arrives. A model without tools recalls by
// writing a line such as "_recall §id", which the client must not see. So the gate holds
// back the last lines for as long as they could be such a recall. The zero value is ready
// for use.
type LineGate struct {
	held    string
	midLine bool // whether the current line is known to be ordinary text
	begun   bool // whether any text has been passed on
}

// Add takes the next piece of the text, and returns what the client may see.
func (g *LineGate) Add(piece string) string {
	text, passed := g.held+piece, 0
	for passed < len(text) {
		rest := text[passed:]
		if !g.midLine && !g.begun && mayAsk(rest) {
			break
		}
		if !g.midLine {
			rest = strings.TrimLeft(rest, " \t\r\n")
			passed = len(text) - len(rest)
			if mayAsk(rest) {
				break
			}
		}
		_, after, ended := strings.Cut(rest, "\n")
		passed, g.midLine, g.begun = len(text)-len(after), !ended, true
	}
	g.held = text[passed:]
	return text[:passed]
}

// End tells the gate that the text is complete. If the held lines are recalls, End returns
// the first such line as its second return value. Otherwise the first return value is the
// held text, which must be sent to the client.
func (g *LineGate) End() (rest, line string) {
	rest, *g = g.held, LineGate{}
	for held := range strings.Lines(rest) {
		if _, asks := recall.FromLine(held); asks && line == "" {
			line = held
		} else if !asks && strings.TrimSpace(held) != "" {
			return rest, ""
		}
	}
	if line != "" {
		return "", line
	}
	return rest, ""
}

func mayAsk(text string) bool {
	if len(text) > maxHeld {
		return false
	}
	for line := range strings.Lines(text) {
		if !recall.MayBeLine(line) {
			return false
		}
	}
	return true
}

// CutLine splits a complete text into what the client may see and its recall line, if
// any, as a [LineGate] would.
func CutLine(text string) (shown, line string) {
	var gate LineGate
	shown = gate.Add(text)
	rest, line := gate.End()
	return shown + rest, line
}
