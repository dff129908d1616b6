package wire

import (
	"strings"

	"winnow/internal/history/recall"
)

// maxHeld bounds the recall lines that are held back at the end of a text.
const maxHeld = 2000

// A LineGate passes on a text as it arrives. It holds back the last lines for as long
// as they could be the one-line form of recall. The zero value is ready for use.
type LineGate struct {
	held    string
	midLine bool // the line under way is ordinary text
	begun   bool // some text has passed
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

// End says that the text is complete. If the lines that were held back are recalls, it
// returns the first of them as line. Otherwise it returns them as rest, for the
// client.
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
