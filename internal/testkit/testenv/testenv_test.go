package testenv

import (
	"bufio"
	"net"
	"strings"
	"testing"
)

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

func TestRedisStartsAServerOfItsOwn(t *testing.T) {
	t.Setenv("WINNOW_TEST_REDIS", "")
	conn, err := net.Dial("tcp", strings.TrimPrefix(Redis(t), "redis://"))
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	if _, err := conn.Write([]byte("PING\r\n")); err != nil {
		t.Fatal(err)
	}
	if reply, err := bufio.NewReader(conn).ReadString('\n'); reply != "+PONG\r\n" {
		t.Errorf("PING got %q, %v; want PONG", reply, err)
	}
}
