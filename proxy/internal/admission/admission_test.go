package admission

import (
	"math/rand/v2"
	"strconv"
	"testing"
	"testing/synctest"
	"time"
)

func TestSharesNeverPassThePool(t *testing.T) {
	random, pool := rand.New(rand.NewPCG(1, 2)), NewPool(1000)
	var open []*Share
	for range 20_000 {
		at := random.IntN(len(open) + 1)
		switch action := random.IntN(4); {
		case at == len(open) || action == 0:
			open = append(open, pool.Open(strconv.Itoa(random.IntN(4)), func() {}))
		case action == 1:
			open[at].Release()
			open = append(open[:at], open[at+1:]...)
		case action == 2:
			open[at].Arrived()
			fallthrough
		default:
			open[at].Resize(random.Int64N(400))
		}
		total := int64(0)
		for _, share := range open {
			total += share.held
		}
		if total != pool.used || total >= pool.size {
			t.Fatalf("the shares hold %d, and the pool counts %d", total, pool.used)
		}
	}
}

func TestASlowUploadGivesWayButNotToAGreedyTenant(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pool, cut := NewPool(1000), false
		greedy := pool.Open("greedy", nil)
		greedy.Arrived()
		greedy.Resize(700)
		slow := pool.Open("slow", func() { cut = true })
		slow.Resize(100)
		if pool.Open("third", nil).Resize(120) || cut {
			t.Error("a fresh upload gave way to a larger one")
		}
		time.Sleep(time.Minute)
		if pool.Open("greedy", nil).Resize(10) || cut {
			t.Error("an upload gave way to the tenant that has most")
		}
		if !pool.Open("third", nil).Resize(120) || !cut || slow.Arrived() {
			t.Error("a slow upload kept its room")
		}
	})
}
