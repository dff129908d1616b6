package config

import (
	"cmp"
	"reflect"
	"strings"

	"github.com/spf13/pflag"
)

// AddFlags adds --config, and a flag for each setting that has one. [Load] reads
// them. They only collect text, so that flags, variables and the file share one
// parser and one kind of error.
func AddFlags(flags *pflag.FlagSet) {
	flags.String("config", "", "a YAML `file` of settings")
	for _, s := range flagSettings("", new(Default())) {
		help := s.tag.Get("help")
		if allowed := choices[s.key]; allowed != nil {
			help += ": " + strings.Join(allowed[:len(allowed)-1], ", ") + " or " + allowed[len(allowed)-1]
		}
		flag := flags.VarPF(&flagValue{kind: cmp.Or(kinds[s.value.Type()].name, "string")}, s.flag(), "", help)
		if !s.value.IsZero() && !strings.Contains(help, "(default") {
			flag.DefValue = format(s.value.Interface())
		}
		if s.value.Kind() == reflect.Bool {
			flag.NoOptDefVal = "true"
		}
	}
}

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
