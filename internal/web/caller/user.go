package caller

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"strings"
	"time"

	"winnow/internal/base/rawjson"
	"winnow/internal/store"
	"winnow/internal/web/apierror"
)

const lookTimeout = 2 * time.Second

// An end user's conversation has the id NAME~USERKEY. So equal names never meet,
// and the id alone finds it.
const (
	userMark     = "~"
	userKeyBytes = 10
)

// Claude Code wrote its user like this before it took to JSON.
var claudeUser = regexp.MustCompile(`^user_([0-9a-f]+)_account_([0-9a-f-]*)_session_[0-9a-f-]+$`)

// For returns the caller speaking for an end user. Claude Code's id holds its
// session too; of that, the account or else the device is the person.
func (c Caller) For(user string) Caller {
	c.User = strings.TrimSpace(user)
	if match := claudeUser.FindStringSubmatch(c.User); match != nil {
		c.User = cmp.Or(match[2], match[1])
	} else if strings.HasPrefix(c.User, "{") {
		c.User = withoutSession(c.User)
	}
	return c
}

// withoutSession reads an id that may be Claude Code's JSON. Any member that
// Claude Code does not send may tell people apart, and so stays.
func withoutSession(id string) string {
	var members map[string]json.RawMessage
	if json.Unmarshal([]byte(id), &members) != nil || members["device_id"] == nil || members["session_id"] == nil {
		return id
	}
	maps.DeleteFunc(members, func(name string, _ json.RawMessage) bool { return strings.HasSuffix(name, "session_id") })
	account := members["account_uuid"]
	if len(members) == 1 || len(members) == 2 && account != nil {
		return cmp.Or(rawjson.Value(account).Text(), rawjson.Value(members["device_id"]).Text(), id)
	}
	rest, _ := json.Marshal(members) // it was JSON before
	return string(rest)
}

// UserKey stands for this tenant's end user in the store. It is empty if there is none.
func (c Caller) UserKey() string {
	if c.User == "" {
		return ""
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%q%q", c.Tenant, c.User))
	return hex.EncodeToString(sum[:userKeyBytes])
}

// Conversation returns the caller's conversation with a name, or with an id
// that a reply gave.
func (c Caller) Conversation(name string) store.Ref {
	if c.User != "" && !c.Owns(name) {
		name += userMark + c.UserKey()
	}
	return store.Ref{Tenant: c.Tenant, Conversation: name}
}

// Owns reports whether a conversation of the tenant is the caller's. A caller
// that names no end user has them all.
func (c Caller) Owns(id string) bool {
	return c.User == "" || strings.HasSuffix(id, userMark+c.UserKey())
}

// SplitID returns a conversation's name, and the key of its end user if it has one.
func SplitID(id string) (name, userKey string) {
	userKey = store.Ref{Conversation: id}.UserKey()
	if name, owned := strings.CutSuffix(id, userMark+userKey); owned && userKey != "" {
		return name, userKey
	}
	return id, ""
}

// FindConversation is [Caller.Conversation] for routes, where a name will also
// do without its end user, as long as only one of them has used it. The result
// need not exist.
func (c Caller) FindConversation(ctx context.Context, archive store.Archive, id string) (store.Ref, error) {
	ref := c.Conversation(id)
	if _, userKey := SplitID(ref.Conversation); userKey != "" {
		return ref, nil
	}
	// A store that fails or hangs is left to what the route does next.
	quick, cancel := context.WithTimeout(ctx, lookTimeout)
	defer cancel()
	if _, err := archive.Latest(quick, ref); !errors.Is(err, store.ErrNotFound) {
		return ref, nil
	}
	all, err := archive.Conversations(ctx, c.Tenant)
	if err != nil {
		return ref, apierror.Store(err)
	}
	found := 0
	for _, conversation := range all {
		if name, _ := SplitID(conversation.ID); name == id {
			ref.Conversation = conversation.ID
			found++
		}
	}
	if found > 1 {
		return ref, apierror.New(http.StatusConflict, "conversation_ambiguous",
			"%d end users have a conversation named %.256q; give the full id from a reply's X-Winnow-Conversation header, or send %s", found, id, UserHeader)
	}
	return ref, nil
}
