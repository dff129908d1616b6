package agent

import (
	"net/http"
	"strings"
	"testing"

	"winnow/internal/testkit/testenv"
)

func TestAnotherUserIsRefusedEvenWithTheSecret(t *testing.T) {
	emptyHome(t)
	launch := mustPrepare(t, "CLAUDE_CODE_USE_BEDROCK=1 claude") // so nothing is signed for that user
	url := guarded(t, launch)
	asNobody := testenv.AsNobody(t, strings.TrimPrefix(url, "http://"))
	if status, body := get(t, asNobody, url+"/u/bedrock/inference-profiles", secretHeader, launch.secret); status != http.StatusForbidden || !strings.Contains(body, "of the user who") {
		t.Errorf("status %d: %s", status, body)
	}
}
