package admin

import (
	"encoding/base64"
	"strings"
	"testing"
)

func TestGuards(t *testing.T) {
	const bearer = "Authorization: Bearer secret"
	basic := func(pair string) string {
		return "Authorization: Basic " + base64.StdEncoding.EncodeToString([]byte(pair))
	}
	local, locked, open := newHandler(t, "127.0.0.1:8485", ""), newHandler(t, "127.0.0.1:8485", "secret"), newHandler(t, ":8485", "secret")
	for _, tt := range []struct {
		name    string
		handler *Handler
		method  string
		headers []string
		want    int
	}{
		{"plain local request", local, "GET", nil, 200},
		{"forwarded port", local, "GET", []string{"Host: localhost:9000"}, 200},
		{"IPv6 loopback", local, "GET", []string{"Host: [::1]:8485"}, 200},
		{"own page", local, "POST", []string{"Origin: http://127.0.0.1:8485"}, 200},
		{"rebound name", local, "GET", []string{"Host: other.example:8485"}, 403},
		{"name that starts like loopback", local, "GET", []string{"Host: 127.0.0.1.other.example"}, 403},
		{"another site reads", local, "GET", []string{"Origin: http://other.example"}, 403},
		{"another local port writes", local, "POST", []string{"Origin: http://127.0.0.1:3000"}, 403},
		{"sandboxed page", local, "POST", []string{"Origin: null"}, 403},
		{"another local port embeds", local, "GET", []string{"Sec-Fetch-Site: same-site"}, 403},
		{"cross-site write without Origin", local, "POST", []string{"Sec-Fetch-Site: cross-site"}, 403},

		{"a token binds on loopback too", locked, "GET", nil, 401},
		{"a token does not lift the Host check", locked, "GET", []string{bearer, "Host: other.example"}, 403},

		{"no token", open, "GET", nil, 401},
		{"wrong token", open, "GET", []string{"Authorization: Bearer secre"}, 401},
		{"empty token", open, "GET", []string{"Authorization: Bearer "}, 401},
		{"token as the user's name", open, "GET", []string{basic("secret:")}, 401},
		{"bearer token under any host", open, "GET", []string{bearer, "Host: winnow.example"}, 200},
		{"browser's password", open, "GET", []string{basic("anyone:secret")}, 200},
		{"own page behind TLS", open, "POST", []string{basic(":secret"), "Host: winnow.example", "Origin: https://winnow.example"}, 200},
		{"own page behind a proxy that replaces Host", open, "POST", []string{basic(":secret"), "Origin: https://winnow.example", "Sec-Fetch-Site: same-origin"}, 200},
		{"remembered password, other site", open, "POST", []string{basic(":secret"), "Origin: https://other.example"}, 403},
	} {
		t.Run(tt.name, func(t *testing.T) {
			paths := []string{"/api/thing", "/metrics"}
			if tt.method == "GET" {
				paths = append(paths, "/", "/two", "/assets/ui.js")
			}
			if tt.handler == local {
				tt.headers = append(tt.headers, "Authorization: Bearer "+local.Token)
			}
			for _, path := range paths {
				w := send(tt.handler, tt.method, path, tt.headers...)
				if w.Code != tt.want || tt.want != 200 && strings.Contains(w.Body.String(), "private") {
					t.Errorf("%s = %d %s, want %d", path, w.Code, w.Body, tt.want)
				}
				if challenge := w.Header().Get("WWW-Authenticate"); w.Code == 401 && !strings.HasPrefix(challenge, "Basic ") {
					t.Errorf("%s challenges with %q, which makes no browser ask", path, challenge)
				}
			}
		})
	}
}
