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
	"slices"
	"strings"
	"sync"
	"time"

	"winnow/config"
	"winnow/internal/app"
	"winnow/internal/ops/experiment"
	"winnow/internal/testkit/provider"
	"winnow/internal/tokens"
)

const (
	anyPort   = "127.0.0.1:0"
	key       = "demo" // only names the client: the upstream checks none
	modelName = "scripted"
	// pricedAs has the usual ratios: a cache read costs a tenth of input, and a write a quarter more.
	pricedAs  = "gpt-6-sol"
	cacheLife = time.Hour
)

// Options says where the demo writes and how long it lasts.
type Options struct {
	Out    io.Writer
	Logger *slog.Logger // for the proxy; nil logs nothing
	// Stay fills the dashboard and serves it until the context ends.
	Stay bool

	runsPerArm int // for tests; zero is as many as an interval needs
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
	s.upstream = &provider.Upstream{Model: s.answer, Cache: provider.Cache{TTL: cacheLife}}
	url, stop, err := provider.Serve(s.upstream)
	if err != nil {
		return err
	}
	defer stop()
	s.config, s.direct = settings(url+"/v1", folder), provider.NewClient(url, key)

	err = s.withProxy(ctx, s.play)
	if ctx.Err() != nil && errors.Is(err, context.Cause(ctx)) {
		return nil // the user has seen enough
	}
	return err
}

func settings(upstream, folder string) config.Config {
	c := config.Default()
	c.Upstream, c.Store, c.Listen, c.AdminListen = upstream, filepath.Join(folder, "demo.db"), anyPort, anyPort
	c.Clients = []config.Client{{Name: "on-call", Keys: []string{key}}}
	c.Models = []config.Model{{Name: modelName, SameAs: pricedAs}}
	control := c.Eviction
	control.Policy = "full"
	c.Experiment.Name, c.Experiment.Arms = "scripted-demo", []config.Arm{
		{Name: "control", Weight: 1, Eviction: control},
		{Name: "trimmed", Weight: 1, Eviction: c.Eviction},
	}
	return c
}

// A stage is a running demo.
type stage struct {
	Options
	config        config.Config
	upstream      *provider.Upstream
	direct, proxy provider.Client
	dashboard     string // its link, with the admin token

	mu     sync.Mutex // guards rounds
	rounds []round
}

// answer plays the model, and notes what the upstream bills for it.
func (s *stage) answer(request *provider.Request) provider.Reply {
	if request.Dialect == nil { // winnow asks a local server for its window
		return provider.Raw(http.StatusNotFound, "text/plain", "not found")
	}
	reply := respond(request)
	reply.PromptTokens, reply.Cached = request.Tokens(), request.Cached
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
	winnow, err := app.New(ctx, app.Options{Config: s.config, Logger: s.Logger, PublishToken: s.Stay})
	if err != nil {
		return err
	}
	listeners, err := app.Listen(ctx, s.config.Listen, s.config.AdminListen)
	if err != nil {
		return errors.Join(err, winnow.Close(ctx))
	}
	s.proxy, s.dashboard = provider.NewClient("http://"+listeners.Main.Addr().String(), key), winnow.DashboardLink(listeners)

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
		fmt.Fprintln(s.Out, "\nSee it on the dashboard:  winnow demo --stay\nTry your own agent:       winnow run -- claude")
		return nil
	}
	if err := s.fillWorkspace(ctx); err != nil {
		return err
	}
	fmt.Fprintf(s.Out, `
The dashboard is at %s until you press Ctrl-C.
More scripted runs are filling its experiment. They say nothing about a real model.
`, s.dashboard)
	runs, err := s.runExperiment(ctx)
	if err != nil {
		return err
	}
	address, _, _ := strings.Cut(s.dashboard, "/#") // other users can see a command's arguments
	fmt.Fprintf(s.Out, "All %d are in. The results as text: winnow report --admin-url %s\n", runs, address)
	<-ctx.Done()
	return nil
}

// narrateRun plays one run straight to the upstream, and then through winnow.
func (s *stage) narrateRun(ctx context.Context) error {
	n := &narrator{out: s.Out, model: s.config.Model(modelName)}
	n.begin()
	alone := &agent{api: s.direct, region: 1}
	if err := alone.run(ctx, func(string) { n.directStep(s.take()[0]) }); err != nil {
		return err
	}
	s.upstream.Cache.Advance(2 * cacheLife) // or the second run would read the first one's cache

	// Naming the policy keeps this run out of the experiment.
	a := &agent{api: s.proxy, conversation: "demo", policy: s.config.Policy, region: 1}
	err := a.run(ctx, func(command string) { n.step(command, s.take()) })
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

// runExperiment goes on until each arm has enough runs, and returns how many it made.
func (s *stage) runExperiment(ctx context.Context) (runs int, err error) {
	enough, inArm := cmp.Or(s.runsPerArm, experiment.MinConversations), map[string]int{}
	for slices.ContainsFunc(s.config.Experiment.Arms, func(arm config.Arm) bool { return inArm[arm.Name] < enough }) {
		runs++
		a := &agent{api: s.proxy, conversation: fmt.Sprintf("region-%d", runs+1), region: runs + 1, user: onCall[runs%len(onCall)]}
		if err := a.run(ctx, func(string) { s.take() }); err != nil {
			return runs, err
		}
		if err := a.reportOutcome(ctx); err != nil {
			return runs, err
		}
		inArm[a.arm]++
	}
	return runs, nil
}
