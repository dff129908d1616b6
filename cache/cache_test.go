package cache

import (
	"net/url"
	"strings"
	"testing"
)

func TestBadURLsAreExplainedWithoutTheirPasswords(t *testing.T) {
	for location, want := range map[string]string{
		"redis://":                                   "redis://[user:password@]host",
		"redis://:s3cret%zz@host:1":                  "percent-encode",
		"redis://:s3cret/more@host:1":                "percent-encode",
		"redis://host:1#s3cret@host:1":               "percent-encode",
		"redis://host:1?s3cret@host:1":               "percent-encode",
		"redis://user:s3cret":                        "redis://[user:password@]host",
		"redis://:s3cret@host:1/one":                 "invalid database number",
		"redis://host:1?password=s3cret":             "unexpected option: password",
		"redis://:s3cret@host:1?prefix={a}":          `prefix is "{a}"`,
		"redis://:s3cret@host:1?addr=other":          "host:port",
		"redis://:s3cret@host:1?ca_file=ca.pem":      "needs TLS",
		"rediss://:s3cret@host:1?ca_file=absent.pem": "reading ca_file",
	} {
		if _, err := parseRedisURL(location); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("parsing %q gave %v, want %q in it", location, err, want)
		}
	}
}

func TestMistypedURLsAreNotTakenForPaths(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, location := range []string{"postgres://user:s3cret@host", "redis:/:s3cret@host", " redis://host", "redis//host", ":s3cret@host", "host:1", "host:1/0"} {
		if _, err := Open(location, Options{}); err == nil || !strings.Contains(err.Error(), "neither a Redis URL nor a file") || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("Open(%q) gave %v", location, err)
		}
	}
	for _, path := range []string{"redis.db", "redis/store.db", "./host:1", "/data/me@work/store.db", `C:\data\store.db`, `C:\Users\me@work\store.db`, "my store"} {
		if mistypedURL.MatchString(path) {
			t.Errorf("the path %q is refused", path)
		}
	}
}

func FuzzRedisURLKeepsItsPasswordOutOfErrors(f *testing.F) {
	for _, seed := range []string{"", "/", "1/", "1#", "?a=", "@", "%", " "} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, start string) {
		password := start + "s3cret"
		target, err := parseRedisURL("redis://user:" + password + "@host")
		if err != nil && strings.Contains(err.Error(), "s3cret") || err == nil && strings.Contains(target.name, "s3cret") {
			t.Errorf("the password %q shows in %v or %v", password, target, err)
		}
		target, err = parseRedisURL("redis://" + url.UserPassword("user", password).String() + "@host")
		if err != nil || target.options.Password != password {
			t.Errorf("the escaped password %q gave %v and %v", password, target, err)
		}
	})
}
