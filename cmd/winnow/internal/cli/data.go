package cli

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime/multipart"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"go.yaml.in/yaml/v3"

	"winnow/internal/memory/client"
	"winnow/internal/memory/contract"
	"winnow/internal/memory/workspace"
	"winnow/internal/memory/yamlfile"
)

// A reading is the flags that say how to read data.
type reading struct {
	encoding, delimiter, decimal string
	headerLine                   int
	units                        []string
}

func (r *reading) flags(cmd *cobra.Command) {
	cmd.Long = cmd.Short + ".\n\nDATA is a CSV or JSON file. The table in it gets the file's name. To choose another name, write TABLE=FILE."
	cmd.Flags().StringVar(&r.encoding, "encoding", "", "the data's encoding, such as windows-1252 (default: UTF-8, or UTF-16 with a byte-order mark)")
	cmd.Flags().StringVar(&r.delimiter, "delimiter", "", "the character between CSV fields, or the word tab (default: detected)")
	cmd.Flags().StringVar(&r.decimal, "decimal", "", "the decimal mark, '.' or ',' (default: detected; winnow asks for it if the data is ambiguous)")
	cmd.Flags().IntVar(&r.headerLine, "header-line", 0, "the line number of the CSV header (default: detected)")
	cmd.Flags().StringArrayVar(&r.units, "unit", nil, "a unit that the data does not show, as in amount=EUR; may be repeated")
}

func (r *reading) query() url.Values {
	query := url.Values{"encoding": {r.encoding}, "delimiter": {r.delimiter}, "decimal": {r.decimal}, "unit": r.units}
	if r.headerLine != 0 {
		query.Set("header_line", strconv.Itoa(r.headerLine))
	}
	return query
}

// sendData posts files as a form, a table each.
func sendData[T any](s *shell, cmd *cobra.Command, path string, query url.Values, files []string) (T, error) {
	var result T
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	for _, file := range files {
		table, content, err := readData(cmd, file)
		if err != nil {
			return result, err
		}
		part, _ := form.CreateFormFile(table, table+".data") // a buffer cannot fail
		_, _ = part.Write(content)
		if body.Len() > workspace.MaxData {
			return result, fmt.Errorf("the data is over the limit of %d MiB; send fewer rows", workspace.MaxData>>20)
		}
	}
	_ = form.Close()
	answer, err := s.client.Do(cmd.Context(), http.MethodPost, path+"?"+query.Encode(), form.FormDataContentType(), &body)
	if err != nil {
		return result, explain(cmd, err, answer)
	}
	return client.Decode[T](answer, nil)
}

// asFlags words winnow's advice for the command line.
var asFlags = strings.NewReplacer("the option header_line", "--header-line", "or header_line", "or --header-line", "the option ", "--")

// explain lists the changes that stopped a refresh, one a line.
func explain(cmd *cobra.Command, err error, answer []byte) error {
	message := err.Error()
	var stop workspace.Stop
	if json.Unmarshal(answer, &stop) == nil && len(stop.Changes) > 0 {
		printNotes(cmd, stop.Notes)
		message = "the data no longer fits the artifact:"
		for _, change := range stop.Changes {
			message += "\n  " + change.Message
		}
	}
	return errors.New(asFlags.Replace(message))
}

func readData(cmd *cobra.Command, argument string) (table string, content []byte, err error) {
	table, path, named := strings.Cut(argument, "=")
	if _, missing := os.Stat(argument); !named || missing == nil {
		table, path = strings.TrimSuffix(filepath.Base(argument), filepath.Ext(argument)), argument
	}
	if table == "-" || table == "" {
		table = "data"
	}
	content, err = readInput(cmd, path, workspace.MaxData)
	return table, content, err
}

// readText refuses what JSON would change on the way to winnow.
func readText(cmd *cobra.Command, path string) (workspace.Prose, error) {
	content, err := readInput(cmd, path, workspace.MaxArtifact)
	if err == nil && !utf8.Valid(content) {
		err = fmt.Errorf("%s is not UTF-8 text", path)
	}
	return workspace.Prose(content), err
}

// A contractSource is a contract that is written in a file, or found in data.
type contractSource struct {
	reading
	file string
}

func (c *contractSource) flags(cmd *cobra.Command) {
	c.reading.flags(cmd)
	cmd.Flags().StringVar(&c.file, "contract", "", "a YAML or JSON file of tables and joins, in place of DATA")
}

func (c *contractSource) load(s *shell, cmd *cobra.Command, name string, data []string) (found contract.Contract, err error) {
	switch {
	case c.file != "" && len(data) > 0:
		return found, errors.New("give DATA or --contract, not both")
	case len(data) > 0:
		profile, err := sendData[contract.Profile](s, cmd, client.Path(name, "profile"), c.query(), data)
		printNotes(cmd, profile.Notes)
		return profile.Contract, err
	case c.file == "":
		return found, nil
	}
	content, err := readInput(cmd, c.file, workspace.MaxArtifact)
	if err != nil {
		return found, err
	}
	if err := yamlfile.Decode(content, &found); err != nil {
		return found, fmt.Errorf("reading the contract in %s: %w", c.file, err)
	}
	return found, nil
}

func (s *shell) profile() *cobra.Command {
	var source contractSource
	cmd := command("profile WORKSPACE DATA...", "Print the tables, columns, types and units of DATA, as a file to edit and pass as --contract", func(cmd *cobra.Command, args []string) error {
		found, err := source.load(s, cmd, args[0], args[1:])
		if err != nil || s.json {
			return present(s, cmd, found, err, nil)
		}
		encoder := yaml.NewEncoder(cmd.OutOrStdout())
		encoder.SetIndent(2)
		return errors.Join(encoder.Encode(found), encoder.Close())
	})
	source.reading.flags(cmd)
	return cmd
}

func (s *shell) schema() *cobra.Command {
	var source contractSource
	cmd := command("schema WORKSPACE [VERSION] [DATA...]", "Show a workspace's data schema, or set a new VERSION of the schema from the tables in DATA", func(cmd *cobra.Command, args []string) error {
		var state workspace.SchemaState
		var err error
		switch path := client.Path(args[0], "schema"); {
		case len(args) == 1 && source.file != "":
			return errors.New("--contract needs a VERSION")
		case len(args) == 1:
			state, err = client.Get[workspace.SchemaState](cmd.Context(), &s.client, path)
		default:
			schema := workspace.Schema{Version: args[1]}
			if schema.Contract, err = source.load(s, cmd, args[0], args[2:]); err == nil {
				state, err = client.Send[workspace.SchemaState](cmd.Context(), &s.client, http.MethodPut, path, schema)
			}
		}
		return present(s, cmd, state, err, func(w io.Writer) {
			if state.Version == "" {
				fmt.Fprintln(w, "No schema is set.")
				return
			}
			fmt.Fprintf(w, "Schema %s\n%s", state.Version, state.String())
			if len(state.Stale) > 0 {
				fmt.Fprintf(w, "Requests stop until these rules are reconfirmed, rewritten or withdrawn: %s\n", strings.Join(state.Stale, ", "))
			}
		})
	})
	source.flags(cmd)
	return cmd
}
