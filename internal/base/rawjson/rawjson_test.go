package rawjson

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
	"testing"
)

func TestEditsKeepEveryOtherByte(t *testing.T) {
	object := Value(` { "z" : 1.50, "\u0061": {"b":[1, "]}\\"]} } `)
	tests := []struct {
		got  Value
		want string
	}{
		{object.Get("a", "b"), `[1, "]}\\"]`},
		{object.With("a", Null), ` { "z" : 1.50, "\u0061": null } `},
		{object.WithText("n", "<\n"), ` { "z" : 1.50, "\u0061": {"b":[1, "]}\\"]} ,"n":"<\n"} `},
		{object.Without("a"), `{"z" : 1.50}`},
		{object.Compact(), `{"z":1.50,"a":{"b":[1,"]}\\"]}}`},
		{Value(`[ ]`).Extend(Number(1)), `[1]`},
		{Value(`[0 ]`).Extend(Number(1), Null), `[0 ,1,null]`},
		{Value(`"\ud83d"`).Join(Value(`"\ude42"`)), `"\ud83d\ude42"`},
		{Value(`{"a":1,"a":2}`).Get("a"), `2`},
	}
	for _, tt := range tests {
		if string(tt.got) != tt.want {
			t.Errorf("got %s, want %s", tt.got, tt.want)
		}
	}
	if got := slices.Collect(Value(`{"k":["a",{"n" :"b\n"}],"x":1}`).Strings()); !slices.Equal(got, []string{"a", "b\n"}) {
		t.Errorf("Strings = %q", got)
	}
}

func FuzzAgreesWithEncodingJSON(f *testing.F) {
	for _, seed := range []string{`{"a":[1,{"b":"\\"}],"c":"\"","a":null}`, `["\ud83d", "é"]`, `{"a"`, `"`, `[1,]`, "{\"k\":\"\xff\"}", ` 1e9 `, `{}`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		v := Value(data)
		edited, rest, compact, extended := v.With("new", Null), v.Without("a"), v.Compact(), v.Extend(Null)
		_, _, _ = slices.Collect(v.Strings()), v.Text(), v.IsEmpty()
		if valid := Check(data) == nil; valid != json.Valid(data) {
			t.Fatalf("Check says valid: %t", valid)
		} else if !valid {
			return
		}
		for _, result := range []Value{edited, rest, compact, extended} {
			if !json.Valid(result) {
				t.Fatalf("an edit gave %s", result)
			}
		}
		var members map[string]json.RawMessage
		_ = json.Unmarshal(data, &members)
		for name, want := range members {
			if got := v.Get(name); !bytes.Equal(got, want) && !strings.ContainsRune(name, '\ufffd') {
				t.Fatalf("Get(%q) = %s, want %s", name, got, want)
			}
		}
		var elements []json.RawMessage
		_ = json.Unmarshal(data, &elements)
		if !slices.EqualFunc(v.Elements(), elements, func(a Value, b json.RawMessage) bool { return bytes.Equal(a, b) }) {
			t.Fatalf("Elements = %s, want %s", v.Elements(), elements)
		}
	})
}
