package bounded

import "testing"

func TestLeastRecentlyUsedGoesWhenTheBytesRunOut(t *testing.T) {
	c := New[string, int](3 * (1000 + entryOverhead))
	for _, key := range []string{"a", "a", "b", "c"} {
		c.Put(key, 1, 1000)
	}
	c.Get("a")
	c.Put("d", 1, 1000)
	c.Put("huge", 1, 2000)
	c.RemoveIf(func(key string) bool { return key == "c" })
	for key, want := range map[string]bool{"a": true, "b": false, "c": false, "d": true, "huge": false} {
		if _, held := c.Get(key); held != want {
			t.Errorf("%s is held: %t", key, held)
		}
	}
}
