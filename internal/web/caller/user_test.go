package caller

import "testing"

func TestOnlyASessionIsLeftOutOfAnEndUser(t *testing.T) {
	for _, tt := range []struct {
		a, b string
		same bool
	}{
		{`{"device_id":"d","account_uuid":"a","session_id":"1"}`, `{"device_id":"e","account_uuid":"a","session_id":"2","parent_session_id":"1"}`, true},
		{`{"team":"t","device_id":"d","session_id":"1"}`, `{"device_id":"d","session_id":"2","team":"t"}`, true},
		{`{"user":"a","device_id":"web"}`, `{"user":"b","device_id":"web"}`, false},
		{`{"user":"a","device_id":"web","session_id":"1"}`, `{"user":"b","device_id":"web","session_id":"1"}`, false},
		{`{"user":"a","account_uuid":"acme"}`, `{"user":"b","account_uuid":"acme"}`, false},
		{`{"device_id":1,"session_id":"1"}`, `{"device_id":2,"session_id":"1"}`, false},
	} {
		if (Caller{}).For(tt.a).UserKey() == (Caller{}).For(tt.b).UserKey() != tt.same {
			t.Errorf("%s and %s are one person: %t", tt.a, tt.b, !tt.same)
		}
	}
}
