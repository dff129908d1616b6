package quote

import (
	"math/rand/v2"
	"testing"
)

func TestQueueYieldsTheBestFirst(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var hopes queue
	for i := range int32(100) {
		hopes = append(hopes, hope{float64(random.IntN(20)), i})
	}
	hopes.order()
	for i := range int32(100) {
		hopes.push(hope{float64(random.IntN(20)), 100 + i})
	}
	for range 199 {
		top := hopes[0]
		if hopes.pop(); !top.before(hopes[0]) {
			t.Fatalf("%v came before %v", top, hopes[0])
		}
	}
}
