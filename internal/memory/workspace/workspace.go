// Package workspace carries confirmed rules from one conversation to the next.
//
// A workspace is one table in the store. Every edit reads it, changes a copy
// and writes on condition that nobody else has, so replicas lose no edit. A
// chat request only asks the store what has changed.
package workspace

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"winnow/internal/web/apierror"
	"winnow/internal/web/caller"
)

// A Role is what a member may do. Each role may do all that the one before may.
type Role string

// The roles.
const (
	Viewer  Role = "viewer"
	Steward Role = "steward"
	Owner   Role = "owner"
	// Operator is whoever has the admin token. No member can have this role.
	Operator Role = "operator"
)

func (r Role) rank() int { return slices.Index([]Role{Viewer, Steward, Owner}, r) }

// A Workspace is a workspace as one caller finds it.
type Workspace struct {
	Name string
	// Address is unique among the workspaces that exist, whoever owns them.
	Address string
	Facts   bool
	Share   bool // what is said in chats reaches everyone
	// ID is for naming tables. It is never used again, even if the name is, and
	// is empty while the workspace does not exist.
	ID     string
	Caller caller.Caller
	Role   Role // empty for work in the background

	state   *state
	body    []byte // of the request that found it
	endTurn func() // lets other heavy work begin; nil if this is none
}

// Exists reports whether the workspace has had its first write.
func (w Workspace) Exists() bool { return w.ID != "" }

// Callers returns those who can use the workspace: its members, or else the key that made it.
func (w Workspace) Callers() (callers []caller.Caller) {
	if scope, _, _ := strings.Cut(w.Address, "/"); scope != sharedScope {
		return []caller.Caller{{Tenant: scope}}
	}
	for member := range w.state.settings.Members {
		callers = append(callers, caller.Client(member))
	}
	return callers
}

// The length is checked apart, because a counted repeat of these classes takes
// milliseconds to compile at the start of every command.
var namePattern = regexp.MustCompile(`^[\p{L}\p{N}_][\p{L}\p{M}\p{N}._:-]*$`)

// checkName accepts names that are safe in a path and inside the marked block.
func checkName(what, name string) error {
	if utf8.RuneCountInString(name) > 128 || !namePattern.MatchString(name) {
		return invalid("%s must be 1 to 128 letters, digits and . _ : -, and begin with a letter, a digit or _", what)
	}
	return nil
}

func invalid(format string, args ...any) error {
	return apierror.New(http.StatusBadRequest, "invalid_request", format, args...)
}

// about puts context before an error's message, and keeps its status and code.
func about(err error, format string, args ...any) error {
	known := apierror.From(err)
	return apierror.New(known.Status, known.Code, "%s: %s", fmt.Sprintf(format, args...), known.Message)
}

// errNoWorkspace reads the same for a stranger as for a name that is free.
func errNoWorkspace(name string) error {
	return apierror.New(http.StatusNotFound, "workspace_not_found", "you are a member of no workspace named %q", name)
}
