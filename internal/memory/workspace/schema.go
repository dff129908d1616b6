package workspace

import (
	"cmp"
	"net/http"
	"strings"

	"winnow/internal/memory/contract"
	"winnow/internal/store"
)

const (
	schemaKey   = "schema"
	maxContract = 256 << 10
)

// A Schema is the version of the data on which rules may depend, and optionally
// its shape, which then enters the block.
type Schema struct {
	Version           string `json:"version" yaml:"version"`
	contract.Contract `yaml:",inline"`
}

// A SchemaState is the schema, and the rules that it has left behind.
type SchemaState struct {
	Schema
	Stale []string `json:"stale"`
}

func (s Schema) check() error {
	if strings.TrimSpace(s.Version) == "" {
		return invalid("the schema's version is missing")
	}
	return cmp.Or(checkLabel("the schema's version", s.Version), checkContract("the schema", s.Contract))
}

func checkContract(what string, c contract.Contract) error {
	described := c.String()
	if err := checkText(what, described, maxContract); err != nil {
		return err
	}
	if err := c.Validate(); err != nil {
		return invalid("%s: %v", what, err)
	}
	if strings.ContainsFunc(described, isHidden) {
		return invalid("%s holds a control or invisible character", what)
	}
	return nil
}

// schemaRows keeps the tables when only the present version is sent again.
func (st *state) schemaRows(next Schema) []store.Row {
	if next.Version == st.schema.Version && (len(next.Tables) == 0 || next.Equal(st.schema.Contract)) {
		return nil
	}
	return []store.Row{encodeRow(schemaKey, next)}
}

func getSchema(_ *http.Request, ws Workspace) (SchemaState, error) {
	return SchemaState{ws.state.schema, ws.state.block().stale}, nil
}

func (s *Service) putSchema(r *http.Request, ws Workspace, schema Schema) (SchemaState, error) {
	if err := schema.check(); err != nil {
		return SchemaState{}, err
	}
	st, err := s.edit(r.Context(), ws, Steward, func(st *state) ([]store.Row, error) { return st.schemaRows(schema), nil })
	if err != nil {
		return SchemaState{}, err
	}
	return getSchema(r, st.view())
}
