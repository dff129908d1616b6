package replay

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode"

	"winnow/replay/transcript"
)

// A Shown is what the upstream would have been sent at one step of a run.
type Shown struct {
	Body []byte

	heading string
	prompt  []string // each message, with its role
}

// Show makes the view at a step, from 1, of the one run whose name holds a text.
func (r *Replay) Show(ctx context.Context, runs *transcript.Set, name string, step int) (*Shown, error) {
	run, err := pick(ctx, runs, name)
	if err != nil {
		return nil, err
	}
	s := newScript(run, r.options.Settings)
	if step < 1 || step > len(s.steps) {
		return nil, fmt.Errorf("%s has steps 1 to %d, and no step %d", printableText(run.Name), len(s.steps), step)
	}
	p := s.newPlayer(r.served)
	for n := range step {
		if err := p.advance(ctx, n); err != nil {
			return nil, err
		}
	}
	at := s.steps[step-1]
	shown := &Shown{Body: p.view.Body().Bytes(), heading: fmt.Sprintf("%s, step %d, with %s: %s tokens, where the run sent %s",
		run.Name, step, r.served.serve.Policy, thousands(int(p.billing.size)), thousands(int(s.actual.calls[step-1].bill.Input)))}
	for _, m := range p.current.messages(at) {
		shown.prompt = append(shown.prompt, fmt.Sprintf("===== %s\n%s", m.Role, m.Recallable()))
	}
	return shown, nil
}

func pick(ctx context.Context, runs *transcript.Set, name string) (*transcript.Run, error) {
	const mostNamed = 10
	var found *transcript.Run
	var names []string
	for run, err := range runs.Runs(ctx) {
		switch {
		case err != nil:
			return nil, err
		case run.Name == name:
			return run, nil
		case strings.Contains(run.Name, name):
			found, names = run, append(names, printableText(run.Name))
		}
	}
	switch {
	case found == nil:
		return nil, errors.New("no run has such a name")
	case len(names) > 1:
		return nil, fmt.Errorf("there are %s; choose one with --run, such as:\n  %s", counted(len(names), "run"), strings.Join(names[:min(len(names), mostNamed)], "\n  "))
	}
	return found, nil
}

// WriteText writes the view for a terminal.
func (s *Shown) WriteText(w io.Writer) error {
	_, err := fmt.Fprintln(w, printableText(s.heading+"\n\n"+strings.Join(s.prompt, "\n\n")))
	return err
}

// printableText keeps a log's text from steering the terminal.
func printableText(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return unicode.ReplacementChar
		}
		return r
	}, strings.ReplaceAll(text, "\r\n", "\n"))
}
