package proxy

import "testing"

func FuzzReferencesReadsAnyBytes(f *testing.F) {
	f.Add([]byte(`{"input":[{"id":"a"},{"content":[{"file_id":"f"}]}],"tools":[{"container":{"file_ids":["g"]}}],"thread":{"previous_message_id":`))
	f.Fuzz(func(t *testing.T, body []byte) {
		if end := new(references).read(body, 0, "", 0); end > len(body) {
			t.Errorf("read to %d of %d bytes", end, len(body))
		}
	})
}
