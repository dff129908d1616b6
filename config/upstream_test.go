package config

import "testing"

func TestBadUpstreamsAreRefused(t *testing.T) {
	for content, want := range map[string][]string{
		"upstreams: [{name: a, url: 'http://a.test', key: hunter2}]":                    {"upstreams[0].key", "needs clients"},
		"upstreams: [{name: a/b, url: 'http://a.test'}]":                                {"upstreams[0].name", "letters"},
		"upstreams: [{name: a, url: 'http://a.test', sign_aws: true}]":                  {"upstreams[0].sign_aws", "needs clients"},
		"{upstream: 'http://a.test', sign_aws: true}":                                   {"sign_aws", "needs clients"},
		"upstreams: [{name: a}]":                                                        {"upstreams[0].url", "a base URL"},
		"upstreams: [{name: a, url: 'http://127.0.0.1:8484/v1'}]":                       {"upstreams[0].url", "listens on"},
		"upstreams: [{name: a, url: 'http://a.test'}, {name: a, url: 'http://b.test'}]": {"upstreams[1].name", "different"},
	} {
		sources{file: content}.mustRefuse(t, want...)
	}
	sources{flags: "--upstream=http://a.test --upstream=http://b.test"}.mustRefuse(t, "--upstream", "2 times", "upstreams")
}
