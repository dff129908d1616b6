package proxy

import (
	"bytes"
	"io"
	"net/http"
	"regexp"
	"strconv"
)

const (
	maxErrorBytes = 64 << 10
	// blindShare is what is kept of a view when the error gives no figures.
	blindShare = 0.6
	// windowShare leaves the rest of a window that the error names for the reply.
	windowShare = 0.75
)

var (
	overflowWording = regexp.MustCompile(`(?i)context_length_exceeded|exceed_context_size_error|maximum context length|` +
		`exceeds? the (?:available )?context (?:size|window)|prompt is too long|input is too long|` +
		`exceeds the maximum number of tokens|maximum prompt length`)
	windowFigure = regexp.MustCompile(`(?i)(?:"n_ctx": ?|maximum (?:context|prompt) length is |tokens (?:>|\\u003e) |tokens allowed \()(\d+)`)
	promptFigure = regexp.MustCompile(`(?i)(?:"n_prompt_tokens": ?|resulted in |requested (?:about )?|request (?:has|contains) |too long: |token count \()(\d+)`)
	// vLLM and OpenAI add the room asked for the reply to what was "requested".
	replyFigure = regexp.MustCompile(`(?i)(\d+) in the (?:completion|output)|is too large: (\d+)`)
)

// tighten shrinks the view if the upstream has refused it as too long, and
// reports whether it did. If not, the reply can still be read from its start.
func (d *dialogue) tighten(c *call) bool {
	if !d.adapts || d.tightenings == maxTightenings || c.StatusCode < http.StatusBadRequest || c.StatusCode == http.StatusTooManyRequests {
		return false
	}
	var seen bytes.Buffer
	text, err := readReply(c.Header, io.TeeReader(io.LimitReader(c.Body, maxErrorBytes), &seen))
	c.Body = struct {
		io.Reader
		io.Closer
	}{io.MultiReader(&seen, c.Body), c.Body}
	if err != nil || !overflowWording.Match(text) {
		return false
	}
	defer d.work()()
	if !d.view.Tighten(fittingShare(text)) {
		return false
	}
	d.faults.last = "the upstream refused " + strconv.Itoa(c.round.Sent) + " tokens as too long; compacted harder"
	d.tightenings++
	return true
}

// fittingShare returns how much of the refused prompt is likely to fit.
func fittingShare(failure []byte) float64 {
	window, prompt, reply := figure(windowFigure, failure), figure(promptFigure, failure), figure(replyFigure, failure)
	if bytes.Contains(failure, []byte("requested")) {
		prompt -= reply
	}
	if window <= 0 || prompt <= 0 || reply >= window {
		return blindShare
	}
	return min(min(windowShare*window, 0.95*(window-reply))/prompt, 0.9)
}

func figure(pattern *regexp.Regexp, text []byte) float64 {
	match := pattern.FindSubmatch(text)
	if match == nil {
		return 0
	}
	number, _ := strconv.ParseFloat(string(bytes.Join(match[1:], nil)), 64) // digits
	return number
}
