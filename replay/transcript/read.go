package transcript

import (
	"bufio"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"winnow/internal/base/charset"
	"winnow/replay/transcript/agentlog"
)

// maxWindow bounds the memory that zstd data may ask for.
const maxWindow = 32 << 20

// read yields a file's records. It knows compression by content and not by name.
func (s *Set) read(name string, file io.Reader, yield func(record) bool) {
	buffered := bufio.NewReader(file)
	file = buffered
	switch {
	case begins(buffered, "\x1f\x8b"):
		inflated, err := gzip.NewReader(buffered)
		file = inflater{"gzip", inflated, err}
	case begins(buffered, "\x28\xb5\x2f\xfd"): // as Codex keeps its older logs
		inflated, err := zstd.NewReader(buffered, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindow))
		if err == nil {
			defer inflated.Close()
		}
		file = inflater{"zstd", inflated, err}
	}
	text, _ := charset.NewReader(file, s.source.Encoding) // Open has checked the name
	g := gatherer{yield: yield, more: true}
	values := splitter{limit: maxRecordBytes, line: 1}
	values.split(name, text, g.take)
	g.emit(g.begun, g.logs.End())
}

func begins(file *bufio.Reader, magic string) bool {
	start, _ := file.Peek(len(magic)) // an error comes again with the first read
	return string(start) == magic
}

// A gatherer passes a file's records on, and makes one of the lines of each
// session in an agent's own log.
type gatherer struct {
	yield func(record) bool
	more  bool // yield wants more

	logs   agentlog.Reader
	begun  Place   // the log that is being read
	broken *record // its latest line; the last may be cut short, as the agent is writing it
}

func (g *gatherer) take(r record) bool {
	if g.broken != nil {
		g.more, g.broken = g.yield(*g.broken), nil
	}
	switch {
	case !g.more:
	case errors.Is(r.err, errCutShort) && g.logs.InLog():
		g.broken = &r
	case r.err == nil && agentlog.IsExport(r.value):
		g.emit(r.Place, agentlog.ReadExport(r.value))
	case r.err != nil, isRecord(r.value) && !agentlog.IsWhole(r.value):
		g.more = g.yield(r)
	default:
		inLog := g.logs.InLog()
		ended, taken := g.logs.Read(r.value)
		g.emit(g.begun, ended)
		if !inLog || ended != nil {
			g.begun = r.Place
		}
		g.more = g.more && (taken || g.yield(r))
	}
	return g.more && !g.logs.Full()
}

func (g *gatherer) emit(at Place, sessions []agentlog.Session) {
	g.more = g.more && yieldSessions(at, sessions, g.yield)
}

func yieldSessions(at Place, sessions []agentlog.Session, yield func(record) bool) bool {
	for i, session := range sessions {
		next := record{Place: at, value: session.Request, group: session.ID, account: &session.Account, err: session.Err}
		if len(sessions) > 1 {
			next.File, next.Line = fmt.Sprintf("%s#%d", at, i+1), 0
		}
		if !yield(next) {
			return false
		}
	}
	return true
}

// An inflater says that its errors come from compressed data.
type inflater struct {
	kind      string
	inflated  io.Reader
	badHeader error
}

func (i inflater) Read(p []byte) (n int, err error) {
	err = i.badHeader
	if err == nil {
		n, err = i.inflated.Read(p)
	}
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF):
		err = fmt.Errorf("the %s data is cut short", i.kind)
	case err != nil && !errors.Is(err, io.EOF):
		err = fmt.Errorf("the %s data is damaged: %w", i.kind, err)
	}
	return n, err
}
