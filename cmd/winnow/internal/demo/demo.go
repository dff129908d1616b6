// Package demo shows winnow at work with no key and no service: a built-in
// agent talks through the real proxy to a scripted upstream.
package demo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"time"

	"winnow/config"
	"winnow/internal/app"
	"winnow/internal/testkit/provider"
	"winnow/internal/tokens"
	"winnow/internal/wire"
	"winnow/internal/wire/chat"
)

const (
	budget  = 4000
	anyPort = "127.0.0.1:0"
	// experimentRuns is enough for the dashboard to compare two arms.
	experimentRuns = 60
)

// Options says where the demo writes and how long it lasts.
type Options struct {
	Out    io.Writer
	Logger *slog.Logger // for the proxy; nil logs nothing
	// Stay fills the dashboard and serves it until the context ends.
	Stay bool

	runs int // in the experiment, for tests; zero is experimentRuns
}

// Run plays the demo. It fails unless the recall gives the evicted text back
// exactly, and it leaves no file behind.
func Run(ctx context.Context, options Options) error {
	folder, err := os.MkdirTemp("", "winnow-demo-")
	if err != nil {
		return fmt.Errorf("making a folder for the demo's store: %w", err)
	}
	defer os.RemoveAll(folder)

	s := &stage{Options: options}
	upstream, stop, err := provider.Serve(&provider.Upstream{Model: s.answer, Cache: provider.Cache{TTL: time.Hour}})
	if err != nil {
		return err
	}
	defer stop()
	s.config = settings(upstream+"/v1", folder)

	err = s.withProxy(ctx, s.play)
	if ctx.Err() != nil && errors.Is(err, context.Cause(ctx)) {
		return nil // the user has seen enough
	}
	return err
}

func settings(upstream, folder string) config.Config {
	c := config.Default()
	c.Upstream, c.Store, c.Listen, c.AdminListen = upstream, filepath.Join(folder, "demo.db"), anyPort, anyPort
	c.Budget = budget
	control := c.Eviction
	control.Policy, control.Budget = "full", config.Default().Budget // which it never reaches
	c.Experiment = config.Experiment{Name: "scripted-demo", Arms: []config.Arm{
		{Name: "control", Weight: 1, Eviction: control},
		{Name: "trimmed", Weight: 1, Eviction: c.Eviction},
	}}
	return c
}

// A stage is a running demo.
type stage struct {
	Options
	config    config.Config
	proxy     provider.Client
	dashboard string // its URL

	mu     sync.Mutex // guards rounds
	rounds []round
}

// answer plays the model. It reports winnow's own count, so that a request that
// is untouched has one size in both of the narrator's columns.
func (s *stage) answer(request *provider.Request) provider.Reply {
	reply := respond(request)
	if parsed, err := (wire.Parser{}).Parse(chat.Format{}, request.Body); err == nil {
		reply.PromptTokens = parsed.History.Tokens()
		scaled := func(tokens int) int { return tokens * reply.PromptTokens / max(request.Tokens(), 1) }
		reply.Cached = provider.Cached{Read: scaled(request.Cached.Read), Write: scaled(request.Cached.Write)}
	}
	reply.OutputTokens = tokens.O200k().Count(provider.Prompt{Messages: []message{{Text: reply.Text, Calls: reply.Calls}}}.Text())
	s.mu.Lock()
	defer s.mu.Unlock()
	s.rounds = append(s.rounds, round{request.Messages, reply})
	return reply
}

// take returns the rounds since it was last called.
func (s *stage) take() (rounds []round) {
	s.mu.Lock()
	defer s.mu.Unlock()
	rounds, s.rounds = s.rounds, nil
	return rounds
}

func (s *stage) withProxy(ctx context.Context, play func(context.Context) error) error {
	winnow, err := app.New(ctx, app.Options{Config: s.config, Logger: s.Logger})
	if err != nil {
		return err
	}
	listeners, err := app.Listen(ctx, s.config.Listen, s.config.AdminListen)
	if err != nil {
		return errors.Join(err, winnow.Close(ctx))
	}
	// The key only names the tenant: the upstream checks none.
	s.proxy, s.dashboard = provider.NewClient("http://"+listeners.Main.Addr().String(), "demo"), "http://"+listeners.Admin.Addr().String()

	serving, stop := context.WithCancel(ctx)
	served := make(chan error, 1)
	go func() { served <- winnow.Serve(serving, listeners) }()
	err = play(ctx)
	stop()
	return errors.Join(err, <-served) // which waits for the traces to be exported
}

func (s *stage) play(ctx context.Context) error {
	if err := s.narrateRun(ctx); err != nil {
		return err
	}
	if !s.Stay {
		fmt.Fprintln(s.Out, "\nSee it on the dashboard:  winnow demo --stay\nTry your own agent:       winnow serve --upstream https://api.openai.com/v1")
		return nil
	}
	if err := s.fillWorkspace(ctx); err != nil {
		return err
	}
	runs := cmp.Or(s.runs, experimentRuns)
	fmt.Fprintf(s.Out, "\nRunning %d more scripted conversations, as an experiment...\n", runs)
	if err := s.runExperiment(ctx, runs); err != nil {
		return err
	}
	fmt.Fprintf(s.Out, `Their scores and costs come from the script, with a prompt cache and guessed
prices. They say nothing about a real model. Runs this short lose money by
compacting, which is why winnow waits unless you set a budget.

The dashboard is at %s/ until you press Ctrl-C.
The same results as text: winnow report --admin-url %[1]s
`, s.dashboard)
	<-ctx.Done()
	return nil
}

func (s *stage) narrateRun(ctx context.Context) error {
	// Naming the policy keeps this run out of the experiment.
	a := &agent{winnow: s.proxy, conversation: "demo", policy: s.config.Policy, region: 1}
	n := &narrator{out: s.Out}
	n.begin(s.config.Policy)
	err := a.run(ctx, func(seen exchange) { n.step(seen, s.take()) })
	switch {
	case err != nil:
		return err
	case !a.succeeded():
		return errors.New("the model did not get the settings file back exactly")
	case n.recall == nil:
		return errors.New("the settings file was never evicted, so there is no recall to show")
	}
	n.end(a.original)
	return nil
}

// fillWorkspace leaves a rule in use, and one for the visitor to decide on.
func (s *stage) fillWorkspace(ctx context.Context) error {
	const path = "/winnow/workspaces/operations"
	if _, err := s.proxy.Do(ctx, http.MethodPut, path, []byte(`{}`)); err != nil {
		return err
	}
	for _, rule := range []string{
		`{"key":"restore","category":"task","status":"confirmed","text":"Put back every setting that you change."}`,
		`{"key":"cause","category":"output","status":"proposed","text":"Begin each report with the cause."}`,
	} {
		if _, err := s.proxy.Post(ctx, path+"/rules", []byte(rule)); err != nil {
			return err
		}
	}
	return nil
}

func (s *stage) runExperiment(ctx context.Context, runs int) error {
	for region := 2; region < 2+runs; region++ {
		a := &agent{winnow: s.proxy, conversation: fmt.Sprintf("region-%d", region), region: region}
		if err := a.run(ctx, func(exchange) { s.take() }); err != nil {
			return err
		}
		if err := a.reportOutcome(ctx); err != nil {
			return err
		}
	}
	return nil
}
