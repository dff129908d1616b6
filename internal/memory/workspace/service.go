package workspace

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"winnow/config"
	"winnow/internal/base/bounded"
	"winnow/internal/base/loopback"
	"winnow/internal/memory/model"
	"winnow/internal/memory/replica"
	"winnow/internal/store"
	"winnow/internal/turn"
	"winnow/internal/web/apierror"
	"winnow/internal/web/caller"
)

const (
	tablePrefix = "workspace/"
	// sharedScope holds the workspaces of named clients. No tenant has this name.
	sharedScope = "shared"

	chatDeadline  = 250 * time.Millisecond
	storeDeadline = 5 * time.Second
	statesKept    = 128 << 20 // bytes
)

// Options is what a Service needs.
type Options struct {
	Config config.Config
	Store  store.Store
	Logger *slog.Logger // nil logs nothing
	// ReportCall learns of each call that proposes rules. It may be nil.
	ReportCall func(context.Context, model.Call)
}

// An Extension is the feature that lives inside workspaces. Any field may be nil.
type Extension struct {
	Routes []Route
	// OnPrompt follows the rules on each chat request in a workspace that exists.
	OnPrompt func(ctx context.Context, ws Workspace, prompt turn.Prompt, additions *turn.Additions)
	// OnDelete removes what the feature keeps for a workspace. It runs before
	// the workspace goes, where an error stops the deletion, and again after.
	OnDelete func(ctx context.Context, ws Workspace) error
	// Quoted returns the text that it gave to [Workspace.Quote] under an id.
	Quoted func(ctx context.Context, ws Workspace, id string) (text string, found bool, err error)
}

// A Service keeps workspaces. It is safe for concurrent use.
type Service struct {
	config       atomic.Pointer[config.Config]
	store        store.Store
	reportCall   func(context.Context, model.Call)
	logger       *slog.Logger
	chatDeadline time.Duration
	routesOff    bool
	extension    Extension

	seen      *bounded.Cache[string, *state] // by address; only workspaces that exist
	seenMu    sync.Mutex                     // makes comparing and replacing a state one step
	failing   atomic.Bool
	writers   [sharedWriters]replica.Writer // by the hash of a table's name
	admission *admission
}

// New returns a Service on the given store.
func New(options Options) *Service {
	s := &Service{
		store: options.Store, logger: options.Logger, reportCall: options.ReportCall,
		chatDeadline: chatDeadline, seen: bounded.New[string, *state](statesKept),
		admission: newAdmission(),
	}
	for i := range s.writers {
		s.writers[i] = replica.NewWriter()
	}
	if s.logger == nil {
		s.logger = slog.New(slog.DiscardHandler)
	}
	s.SetKeys(options.Config)
	s.routesOff = !s.HasClients() && !loopback.Address(options.Config.Listen)
	return s
}

// Extend sets the feature. It must be called before [Service.Mount].
func (s *Service) Extend(extension Extension) { s.extension = extension }

// HasClients reports whether several keys may share a workspace.
func (s *Service) HasClients() bool { return len(s.config.Load().Clients) > 0 }

// SetKeys applies the settings' clients and keys to every request from now on.
func (s *Service) SetKeys(settings config.Config) { s.config.Store(&settings) }

func (s *Service) isClient(name string) bool {
	return slices.ContainsFunc(s.config.Load().Clients, func(client config.Client) bool { return client.Name == name })
}

// Tenants lists those that may have facts in a workspace, some of them twice.
func (s *Service) Tenants(ctx context.Context) (tenants []string, err error) {
	for _, client := range s.config.Load().Clients {
		tenants = append(tenants, caller.Client(client.Name).Tenant)
	}
	all, err := s.All(ctx)
	for _, ws := range all {
		for _, who := range ws.Callers() {
			tenants = append(tenants, who.Tenant)
		}
	}
	return tenants, err
}

func scopeOf(who caller.Caller) string {
	if who.Name != "" {
		return sharedScope + "/"
	}
	return who.Tenant + "/"
}

func nameOf(address string) string { return address[strings.LastIndexByte(address, '/')+1:] }

func addressOf(who caller.Caller, name string) (string, error) {
	return scopeOf(who) + name, checkName("a workspace's name", name)
}

func (s *Service) lastSeen(address string) *state {
	if known, ok := s.seen.Get(address); ok {
		return known
	}
	return emptyState(address)
}

func (s *Service) remember(st *state) {
	s.seenMu.Lock()
	defer s.seenMu.Unlock()
	known := s.lastSeen(st.address).version
	switch {
	case !st.exists():
		s.seen.RemoveIf(func(address string) bool { return address == st.address })
	case known.Epoch != st.version.Epoch || known.Sequence < st.version.Sequence:
		s.seen.Put(st.address, st, 2*st.size()) // the rules, and the block made of them
	}
}

// load returns the current state, for one call to the store.
func (s *Service) load(ctx context.Context, address string) (*state, error) {
	ctx, cancel := context.WithTimeout(ctx, storeDeadline)
	defer cancel()
	known := s.lastSeen(address)
	changes, err := s.store.Since(ctx, tablePrefix+address, known.version)
	if err != nil {
		return nil, apierror.Store(err)
	}
	current, err := known.after(changes)
	if err == nil && current != known {
		s.remember(current)
	}
	return current, err
}

// loadOrLast fails open: a chat request is served whatever the store does.
func (s *Service) loadOrLast(ctx context.Context, address string) (st *state, fresh bool) {
	limited, cancel := context.WithTimeout(ctx, s.chatDeadline)
	defer cancel()
	current, err := s.load(limited, address)
	if err != nil {
		if ctx.Err() == nil && !s.failing.Swap(true) {
			s.logger.WarnContext(ctx, "workspaces cannot be read; using the rules last seen", "error", err)
		}
		return s.lastSeen(address), false
	}
	if s.failing.Swap(false) {
		s.logger.InfoContext(ctx, "workspaces can be read again")
	}
	return current, true
}

// LastSeen returns the caller's workspace as this replica last read it, without
// blocking. It reports false for a stranger and for a workspace it has not seen.
func (s *Service) LastSeen(who caller.Caller, name string) (Workspace, bool) {
	address, err := addressOf(who, name)
	if err != nil {
		return Workspace{}, false
	}
	found, err := s.lastSeen(address).admit(who, Viewer)
	return found, err == nil && found.Exists()
}

// At returns the workspace that is now at an address, if any. It checks no
// role, so it is for operators and for work in the background.
func (s *Service) At(ctx context.Context, address string) (Workspace, error) {
	st, err := s.load(ctx, address)
	if err != nil {
		return Workspace{}, err
	}
	return st.view(), nil
}

// All returns everybody's workspaces, in order of address.
func (s *Service) All(ctx context.Context) ([]Workspace, error) { return s.loadAll(ctx, "") }

func (s *Service) loadAll(ctx context.Context, scope string) ([]Workspace, error) {
	listing, cancel := context.WithTimeout(ctx, storeDeadline)
	defer cancel()
	tables, err := s.store.TableNames(listing, tablePrefix+scope)
	if err != nil {
		return nil, apierror.Store(err)
	}
	all := []Workspace{}
	for _, table := range tables {
		ws, err := s.At(ctx, strings.TrimPrefix(table, tablePrefix))
		if err != nil {
			return nil, fmt.Errorf("listing workspaces: %w", err)
		}
		if ws.Exists() {
			all = append(all, ws)
		}
	}
	return all, nil
}
