//go:build unix

package cache_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"winnow/cache"
	"winnow/internal/store"
	"winnow/internal/testkit/redistest"
	"winnow/internal/testkit/storetest"
)

// hurried reads notes as the proxy does.
func hurried(t *testing.T, s store.Store, ref store.Ref) error {
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	_, err := s.Notes(ctx, ref, "journal", []string{"key"})
	return err
}

func awaitDown(t *testing.T, s store.Store, ref store.Ref) {
	t.Helper()
	eventually(t, "calls fail at once", func() bool { return errors.Is(hurried(t, s, ref), store.ErrUnavailable) })
}

func awaitUp(t *testing.T, s store.Store, ref store.Ref) {
	t.Helper()
	eventually(t, "the store is back", func() bool { return hurried(t, s, ref) == nil })
}

func TestRedisThatGoesAwayAndComesBack(t *testing.T) {
	t.Parallel()
	faults := map[string]struct {
		begin, end func(*testing.T, *redistest.Server)
	}{
		"stopped": {func(_ *testing.T, r *redistest.Server) { r.Stop() }, func(t *testing.T, r *redistest.Server) { r.Restart(t) }},
		"hung":    {func(t *testing.T, r *redistest.Server) { r.SetPaused(t, true) }, func(t *testing.T, r *redistest.Server) { r.SetPaused(t, false) }},
	}
	for name, fault := range faults {
		for _, when := range []string{"at the start", "later"} {
			t.Run(name+" "+when, func(t *testing.T) {
				t.Parallel()
				server := redistest.Start(t)
				var s store.Store
				log := &log{}
				if when == "at the start" {
					fault.begin(t, server)
					wantRefused(t, server.URL(), cache.Options{ReadOnly: true}, server.Addr)
					s = storetest.OpenFailing(t, server.URL(), log.options())
				} else {
					s, log = openLogged(t, server.URL())
					save(t, s, ref, "a")
					fault.begin(t, server)
				}
				awaitDown(t, s, ref)
				for range 30 { // across several probes
					if err := s.Save(t.Context(), ref, snapshot("a", "b")); !errors.Is(err, store.ErrUnavailable) {
						t.Fatalf("Save gave %v, want ErrUnavailable", err)
					}
					time.Sleep(10 * time.Millisecond)
				}
				fault.end(t, server)
				awaitUp(t, s, ref)
				save(t, s, ref, "a", "b", "c")
				wantBranches(t, s, ref, "a,b,c")
				log.wantOnce(t, "store is failing", "store is back")
			})
		}
	}
}

func TestSlowRedisCostsADeadlineAndStillArchives(t *testing.T) {
	t.Parallel()
	relay := redistest.StartRelay(t, redistest.Start(t))
	s := open(t, relay.URL())
	relay.Delay(100 * time.Millisecond)
	if err := hurried(t, s, ref); err == nil {
		t.Error("a call outlasted its deadline")
	}
	eventually(t, "a patient Save succeeds", func() bool { return s.Save(t.Context(), ref, snapshot("a")) == nil })
	relay.Delay(0)
	awaitUp(t, s, ref)
	wantLatest(t, s, ref, "a")
}

func TestLostReplyRepeatsOnlyWhatIsSafeToRepeat(t *testing.T) {
	t.Parallel()
	relay := redistest.StartRelay(t, redistest.Start(t))
	s := open(t, relay.URL())
	save(t, s, ref, "a")
	write(t, s, "table")

	relay.LoseNextReply()
	save(t, s, ref, "a", "b")
	wantLatest(t, s, ref, "a", "b")

	relay.LoseNextReply()
	if _, err := s.Write(t.Context(), "table", nil); err == nil {
		t.Error("a Write whose reply was lost succeeded")
	}
	if _, version, err := s.Read(t.Context(), "table"); version.Sequence != 2 {
		t.Errorf("two writes were applied %d times (%v)", version.Sequence, err)
	}
}

func TestFullRedisServesReadsAndDeletes(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	s, log := openLogged(t, server.URL())
	other := store.Ref{Tenant: "other"}
	save(t, s, ref, "a")
	save(t, s, other, "a")
	version := write(t, s, "table", row("key", "value"))
	server.SetFull(t, true)

	_, writeErr := s.Write(t.Context(), "table", nil, row("key", "lost"))
	for _, err := range []error{
		writeErr,
		s.Save(t.Context(), ref, snapshot("a", "b")),
		putNotes(t.Context(), s, ref, "kind", row("key", "lost")),
		s.SaveStep(t.Context(), ref, step(snapshot("a"), "tools")),
	} {
		if err == nil || !strings.Contains(err.Error(), "raise Redis's maxmemory") {
			t.Errorf("a write to a full Redis gave %v", err)
		}
	}
	wantLatest(t, open(t, server.URL()), ref, "a")
	wantListed(t, s, ref.Tenant, ref.Conversation)
	wantSince(t, s, "table", version, "")
	write(t, s, "table", store.Row{Key: "key"})
	_, err := s.Write(store.ForDeletion(t.Context()), "table", nil, row("mark", "deleted"))
	check(t, err)
	check(t, s.Drop(t.Context(), "table"))
	check(t, s.Delete(t.Context(), other))
	wantGone(t, s, other)

	server.SetFull(t, false)
	save(t, s, ref, "a", "b", "c")
	wantBranches(t, s, ref, "a,b,c")
	log.wantOnce(t, "store is full")
}

func TestClusterThatLosesANode(t *testing.T) {
	t.Parallel()
	cluster := redistest.StartCluster(t, 3, 1)
	wantRefused(t, cluster[0].URL()+"/3", cache.Options{}, "only database 0")
	s, log := openLogged(t, cluster[0].URL())
	refs := make([]store.Ref, 30)
	for i := range refs {
		refs[i].Conversation = fmt.Sprint(i)
		save(t, s, refs[i], "a")
	}

	// The node in the URL goes, and only the conversations on it are affected.
	cluster[0].Stop()
	var lost, kept []store.Ref
	for _, ref := range refs {
		if s.Save(t.Context(), ref, snapshot("a", "b")) == nil {
			kept = append(kept, ref)
		} else {
			lost = append(lost, ref)
		}
	}
	if len(lost) == 0 || len(kept) < len(lost) {
		t.Fatalf("losing one node of three stopped %d conversations and left %d", len(lost), len(kept))
	}
	awaitDown(t, s, lost[0])
	wantLatest(t, s, kept[0], "a", "b")
	late := storetest.OpenFailing(t, cluster[0].URL()+"?addr="+cluster[1].Addr, cache.Options{})
	awaitUp(t, late, kept[0])
	wantLatest(t, late, kept[0], "a", "b")

	cluster[3].Do(t, "cluster", "failover", "takeover")
	for _, ref := range refs {
		awaitUp(t, s, ref)
		save(t, s, ref, "a", "b", "c")
		wantBranches(t, s, ref, "a,b,c")
	}
	log.wantOnce(t, "store is failing", "store is back")
}

func startSentinel(t *testing.T, master *redistest.Server) *redistest.Server {
	t.Helper()
	host, port, _ := net.SplitHostPort(master.Addr)
	return redistest.StartSentinel(t, "requirepass watch-s3cret", "sentinel monitor main "+host+" "+port+" 1", "sentinel down-after-milliseconds main 600000")
}

func TestSentinelLeadsToTheMasterOfTheDay(t *testing.T) {
	t.Parallel()
	master := redistest.Start(t, "--repl-diskless-sync-delay", "0")
	host, port, _ := net.SplitHostPort(master.Addr)
	replica := redistest.Start(t, "--replicaof", host, port)
	eventually(t, "the replica is in step", func() bool {
		return strings.Contains(replica.Client.Info(t.Context(), "replication").Val(), "master_link_status:up")
	})
	sentinel := startSentinel(t, master)
	for location, want := range map[string]string{
		sentinel.URL() + "?master_name=main&sentinel_password=wrong-s3cret":  "refuses sentinel_username and sentinel_password",
		sentinel.URL() + "?master_name=other&sentinel_password=watch-s3cret": "correct master_name",
		"redis://:watch-s3cret@" + sentinel.Addr:                             "add master_name",
	} {
		if said := wantRefused(t, location, cache.Options{}, want); strings.Contains(said, "s3cret") {
			t.Errorf("a password shows in %q", said)
		}
	}

	stopped := redistest.Start(t)
	stopped.Stop()
	s := open(t, stopped.URL()+"/2?master_name=main&sentinel_password=watch-s3cret&addr="+sentinel.Addr)
	save(t, s, ref, "a")
	admin := redis.NewSentinelClient(&redis.Options{Addr: sentinel.Addr, Password: "watch-s3cret"})
	defer admin.Close()
	eventually(t, "a failover begins", func() bool { return admin.Failover(t.Context(), "main").Err() == nil })
	eventually(t, "the replica takes over", func() bool {
		return strings.Join(admin.GetMasterAddrByName(t.Context(), "main").Val(), ":") == replica.Addr
	})
	master.Stop()
	eventually(t, "writes resume", func() bool { return s.Save(t.Context(), ref, snapshot("a", "b")) == nil })
	wantBranches(t, open(t, replica.URL()+"/2"), ref, "a,b")
}
