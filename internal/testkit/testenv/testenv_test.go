package testenv

import "testing"

// verdict records how a helper ends a test, without ending it.
type verdict struct {
	testing.TB
	first string
}

func (v *verdict) Fatalf(string, ...any) { v.record("failed") }
func (v *verdict) Skipf(string, ...any)  { v.record("skipped") }

func (v *verdict) record(ending string) {
	if v.first == "" {
		v.first = ending
	}
}

func TestMissingProgramSkipsExceptInCI(t *testing.T) {
	for ci, want := range map[string]string{"": "skipped", "true": "failed"} {
		t.Setenv("CI", ci)
		v := &verdict{TB: t}
		Program(v, "winnow-no-such-program")
		if v.first != want {
			t.Errorf("with CI=%q the test %s, want %s", ci, v.first, want)
		}
	}
}
