package transcript

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"winnow/internal/base/rawjson"
	"winnow/internal/history"
	"winnow/replay/transcript/agentlog"
)

// undated is the start of a run whose times are only relative to it.
var undated = time.Unix(1, 0)

// readAccount reads a record's times, usage and compactions. The error names
// those that it had to leave out; the account holds the others.
func readAccount(record rawjson.Value, h *history.History) (agentlog.Account, error) {
	account := agentlog.Account{Agent: label(record, "agent"), Calls: make([]agentlog.Call, len(h.Units))}
	// The members count elements as the client sent them, not their parts.
	var starts []int
	elements := 0
	for i, m := range h.Messages {
		if len(starts) < len(h.Units) && h.Units[len(starts)].Start == i {
			starts = append(starts, elements)
		}
		if m.Part == 0 {
			elements++
		}
	}

	times, badTimes := list[json.Number](record, "times", elements, "messages")
	var latest time.Time
	for step, from := 0, 0; times != nil && step < len(starts); step, from = step+1, starts[step] {
		for _, given := range times[from:starts[step]] {
			if seconds, err := given.Float64(); err == nil {
				latest = undated.Add(time.Duration(seconds * float64(time.Second)))
			}
		}
		account.Calls[step].Time = latest
	}

	type usage struct {
		Input, Output json.Number
		Read          json.Number `json:"cache_read"`
		Write         json.Number `json:"cache_write"`
		WriteHour     json.Number `json:"cache_write_1h"`
	}
	usages, badUsage := list[usage](record, "usage", len(h.Units), "turns of the model")
	for step, u := range usages {
		account.Calls[step].Usage = agentlog.Usage(whole(u.Input), whole(u.Read), whole(u.Write), whole(u.WriteHour), whole(u.Output))
	}

	compactions, badCompactions := list[json.Number](record, "compactions", -1, "")
	for _, before := range compactions {
		if step, _ := slices.BinarySearch(starts, whole(before)); step < len(starts) {
			account.Calls[step].AfterCompaction = true
		}
	}
	return account, errors.Join(badTimes, badUsage, badCompactions)
}

func whole(number json.Number) int { return rawjson.Value(number).Int() }

// list returns a member that is a list, of the given length unless that is -1.
// A member of another kind means something else, and is no error.
func list[T any](record rawjson.Value, name string, length int, of string) ([]T, error) {
	value := record.Get(name)
	if !value.IsArray() {
		return nil, nil
	}
	var entries []T
	if err := json.Unmarshal(value, &entries); err != nil {
		return nil, fmt.Errorf("%q is left out, as it holds something other than numbers", name)
	}
	if length >= 0 && len(entries) != length {
		return nil, fmt.Errorf("%q is left out, as it has %d entries for %d %s", name, len(entries), length, of)
	}
	return entries, nil
}
