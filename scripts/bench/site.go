package main

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"

	"winnow/internal/testkit/child"
	"winnow/internal/testkit/provider"
)

const adminToken = "the-admin-token-of-the-benchmark"

func keyOf(client string) string { return "the-key-of-the-client-" + client }

// A site is a team's winnow with its store, and a folder of files for its commands.
type site struct {
	*bench
	ctx          context.Context //nolint:containedctx // a site lives for one measure
	size         int             // how many times the usual
	folder       string
	store        string
	proxy, admin string // URLs
	files        map[string][]byte

	// What filling the site has made:
	steps   []string // the ids of the long conversation's steps, newest first
	facts   []string // the ids of facts that no job has deleted yet
	address string   // of the main workspace, for operators
}

func (b *bench) newSite(ctx context.Context, place string, size int) (s *site, stop func(), err error) {
	s = &site{bench: b, ctx: ctx, size: size, files: map[string][]byte{}}
	var remove func()
	if s.folder, s.store, remove, err = b.newStore(ctx, place); err != nil {
		return nil, nil, err
	}
	defer func() {
		if err != nil {
			remove()
		}
	}()
	settings := fmt.Sprintf("upstream: %s/v1\nupstream_key: key\nadmin_token: %s\n", b.Upstream, adminToken) +
		"experiment: {name: trial, arms: [{name: control, policy: mask}, {name: usual, policy: excerpt}]}\n" +
		fmt.Sprintf("clients:\n- {name: ann, keys: [%s]}\n", keyOf("ann")) +
		s.lines(20, func(n int) string { return fmt.Sprintf("- {name: client-%d, keys: [%s]}", n, keyOf(strconv.Itoa(n))) })
	if err := s.write("winnow.yaml", []byte(settings)); err != nil {
		return nil, nil, err
	}
	admin, err := child.FreeAddress(ctx)
	if err != nil {
		return nil, nil, err
	}
	server, err := b.Serve(ctx, s.store, "--config", filepath.Join(s.folder, "winnow.yaml"), "--admin-listen", admin)
	if err != nil {
		return nil, nil, err
	}
	s.proxy, s.admin = server.URL(), "http://"+admin
	return s, func() { server.Stop(); remove() }, nil
}

// write adds a file that commands can read and requests can send.
func (s *site) write(name string, content []byte) error {
	s.files[name] = content
	return os.WriteFile(filepath.Join(s.folder, name), content, 0o600)
}

// lines returns a text of the usual number of lines, times the site's size.
func (s *site) lines(usual int, line func(n int) string) string {
	var text strings.Builder
	for n := range usual * s.size {
		text.WriteString(line(n) + "\n")
	}
	return text.String()
}

// each does some work the usual number of times, times the site's size.
func (s *site) each(usual int, work func(n int) error) error {
	var group errgroup.Group
	group.SetLimit(16)
	for n := range usual * s.size {
		group.Go(func() error { return work(n) })
	}
	return group.Wait()
}

// expand fills in the names in braces, for a job's nth call.
func (s *site) expand(call string, n int) string {
	if strings.Contains(call, "{fact}") {
		call, s.facts = strings.Replace(call, "{fact}", s.facts[0], 1), s.facts[1:]
	}
	if n < len(s.steps) {
		call = strings.Replace(call, "{step}", s.steps[n], 1)
	}
	return strings.NewReplacer("{n}", strconv.Itoa(n), "{store}", s.store, "{admin}", s.admin, "{address}", s.address,
		"{main}", "/winnow/workspaces/main", "{long}", "tenant=client-ann&id=long", "{gemini}", provider.Route(provider.Gemini{}, provider.Prompt{})).Replace(call)
}

// send makes a request that is written as in a [job], to the listener that serves its path.
func (s *site) send(request string, header ...string) (provider.Response, error) {
	method, rest, _ := strings.Cut(request, " ")
	path, text, _ := strings.Cut(rest, " ")
	body := []byte(text)
	if name, isFile := strings.CutPrefix(text, "@"); isFile {
		body = s.files[name]
	}
	listener, key := s.admin, adminToken
	if strings.HasPrefix(path, "/v1") || strings.HasPrefix(path, "/w/") || strings.HasPrefix(path, "/winnow/") {
		listener, key = s.proxy, keyOf("ann")
	}
	return s.client.Do(s.ctx, method, listener+path, body, append([]string{"Authorization", "Bearer " + key}, header...)...)
}

// chat sends a request of a named conversation.
func (s *site) chat(name string, body []byte, header ...string) error {
	header = append([]string{"Authorization", "Bearer " + keyOf("ann"), "X-Winnow-Conversation", name}, header...)
	_, err := s.client.Do(s.ctx, http.MethodPost, s.proxy+"/v1/chat/completions", body, header...)
	return err
}
