package config

import (
	"reflect"
	"strings"
	"time"

	"github.com/spf13/pflag"
)

// AddFlags adds --config, and a flag for each setting that has one. [Load] reads them.
func AddFlags(flags *pflag.FlagSet) {
	flags.String("config", "", "a YAML `file` of settings")
	defaults := Default()
	for _, s := range flagSettings(&defaults) {
		help := s.tag.Get("help")
		flag := flags.VarPF(&flagValue{kind: kindName(s)}, s.flag(), "", help)
		if !s.value.IsZero() && !strings.Contains(help, "(default") {
			flag.DefValue = format(s.value.Interface())
		}
		if s.value.Kind() == reflect.Bool {
			flag.NoOptDefVal = "true"
		}
	}
}

// A flagValue only collects text, so that flags, variables and the file share
// one parser and one kind of error.
type flagValue struct {
	kind  string
	texts []string
}

func (v *flagValue) Type() string   { return v.kind }
func (v *flagValue) String() string { return strings.Join(v.texts, ",") }

func (v *flagValue) Set(text string) error {
	v.texts = append(v.texts, text)
	return nil
}

// kindName is the word that follows the flag in the help.
func kindName(s setting) string {
	switch s.value.Interface().(type) {
	case bool:
		return "bool"
	case int:
		return "int"
	case float64:
		return "number"
	case time.Duration:
		return "duration"
	case Bytes:
		return "size"
	}
	return "string"
}
