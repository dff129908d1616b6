//go:build unix

package steps_test

import (
	"fmt"
	"syscall"
	"testing"
	"time"

	"winnow/cache"
	"winnow/internal/store"
	"winnow/internal/store/steps"
	"winnow/internal/testkit/proxytest"
	"winnow/internal/testkit/storetest"
	"winnow/internal/turn"
	"winnow/internal/wire"
	"winnow/internal/wire/chat"
)

func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // it fails only on a bad argument
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// BenchmarkWarmTurn stores a turn that adds one unit to a history of 400 KB with
// 40 KB of tools. It reports this process's CPU time for each of the two calls.
func BenchmarkWarmTurn(b *testing.B) {
	const turns = 40
	var requests []*wire.Request
	parser := wire.Parser{Memo: wire.NewMemo(64 << 20)}
	for i := range turns + 1 {
		prompt := proxytest.ToolRun(170+i, 40)
		prompt.Extra = fmt.Sprintf(`"x_tools":%q`, proxytest.Output(1000, 800))
		request, err := parser.Parse(chat.Format{}, proxytest.Chat{}.Encode(prompt))
		if err != nil {
			b.Fatal(err)
		}
		requests = append(requests, request)
	}
	storeTurn := func(b *testing.B, s store.Store, ref store.Ref, request *wire.Request) (history, record time.Duration) {
		body, began := request.Body(), cpuTime()
		err := s.Save(b.Context(), ref, store.Snapshot{Format: "chat", Messages: request.History.Elements()})
		saved := cpuTime()
		if err == nil {
			draft := steps.Begin(request)
			draft.Sent(body)
			r := &turn.Record{Start: time.Now(), Format: "chat", History: request.History, Rounds: []turn.Round{{Status: 200}}}
			err = s.SaveStep(b.Context(), ref, steps.Encode(r, draft), store.Note{Ref: ref, Kind: "journal", Key: r.Start.String(), Value: make([]byte, 100)})
		}
		if err != nil {
			b.Fatal(err)
		}
		return saved - began, cpuTime() - saved
	}
	for name, locate := range map[string]func(testing.TB) string{"file": storetest.Path, "redis": storetest.Redis} {
		b.Run(name, func(b *testing.B) {
			s := storetest.Open(b, locate(b), cache.Options{Retention: time.Hour})
			var histories, records time.Duration
			for i := 0; b.Loop(); i++ {
				ref := store.Ref{Conversation: fmt.Sprint(i / turns)}
				if i%turns == 0 {
					b.StopTimer()
					storeTurn(b, s, ref, requests[0])
					b.StartTimer()
				}
				history, record := storeTurn(b, s, ref, requests[1+i%turns])
				histories, records = histories+history, records+record
			}
			b.ReportMetric(float64(histories.Microseconds())/float64(b.N), "history-cpu-µs/op")
			b.ReportMetric(float64(records.Microseconds())/float64(b.N), "record-cpu-µs/op")
		})
	}
}
