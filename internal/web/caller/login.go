package caller

import (
	"net/http"
	"strings"
)

// ChatGPTAccountHeader is sent with every request on a ChatGPT login.
const ChatGPTAccountHeader = "Chatgpt-Account-Id"

// HasClaudeLogin reports whether a request carries a Claude subscription's login and not a key.
func HasClaudeLogin(header http.Header) bool {
	return strings.HasPrefix(header.Get("Authorization"), "Bearer sk-ant-oat")
}

// HasChatGPTLogin reports whether a request carries a ChatGPT login and not a key.
func HasChatGPTLogin(header http.Header) bool { return header.Get(ChatGPTAccountHeader) != "" }
