package workspace

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"winnow/internal/store"
	"winnow/internal/testkit/storetest"
)

func TestConcurrentEditsAcrossReplicasLoseNothing(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, st store.Store) {
		replicas := []*site{start(t, team(), st), start(t, team(), st), start(t, team(), st)}
		const writers = 18
		var group sync.WaitGroup
		for i := range writers {
			r, own := replicas[i%len(replicas)], fmt.Sprint("own", i, ".")
			group.Go(func() { r.rule("same", own, Confirmed) })
			group.Go(func() { r.rule(own, own, Confirmed) })
			group.Go(func() { r.ok("POST /sales/artifacts", artifactBody("a", own)) })
			group.Go(func() { r.ok("PUT /sales/members/"+[]string{"sam", "vic", "nob"}[i%3], `{"role":"viewer"}`) })
		}
		group.Wait()
		for _, r := range replicas {
			file := r.ok("GET /sales/export", "")
			for i := range writers {
				if own := fmt.Sprint("own", i, "."); strings.Count(file, "text: "+own) != 2 || strings.Count(file, "content: "+own) != 1 {
					t.Errorf("an edit by writer %d is lost or doubled", i)
				}
			}
			if got := strings.Count(file, ": viewer"); got != 3 {
				t.Errorf("%d viewers, want 3", got)
			}
		}
	})
}

func TestOfTwoRacersOnlyOneSucceeds(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, st store.Store) {
		first, second := start(t, team(), st), start(t, team(), st)
		race := func(ofAna, ofSam string) {
			var a, b answer
			var group sync.WaitGroup
			group.Go(func() { a = first.call("ana", ofAna, "") })
			group.Go(func() { b = second.call("sam", ofSam, "") })
			group.Wait()
			if (a.status == 200) == (b.status == 200) {
				t.Errorf("%s gave %v and %s gave %v", ofAna, a, ofSam, b)
			}
		}
		for i := range 10 {
			race(fmt.Sprint("PUT /new", i), fmt.Sprint("PUT /new", i))
			ws := fmt.Sprint("/shared", i)
			first.ok("PUT "+ws, `{"members":{"sam":"owner"}}`)
			race("DELETE "+ws+"/members/ana", "DELETE "+ws+"/members/sam")
		}
	})
}

func TestAFullWorkspaceRefusesRulesAndCanBeEmptied(t *testing.T) {
	t.Parallel()
	r := startTeam(t)
	r.rule("k", "text", Confirmed)
	if _, err := r.store.Write(t.Context(), "workspace/shared/sales", nil, store.Row{Key: "ballast", Value: make([]byte, maxStateBytes)}); err != nil {
		t.Fatal(err)
	}
	r.refuses("ana", "POST /sales/rules", ruleBody("j", "text", Confirmed), 413, "workspace_full")
	r.ok("DELETE /sales/rules/k", "")
	r.ok("PUT /sales", members)
}
