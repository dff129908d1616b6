package main

import (
	"context"
	"errors"
	"fmt"

	"winnow/internal/testkit/convert"
	"winnow/internal/wire/formats"
	"winnow/replay/transcript"
)

// A job is what to do with each run.
type job struct {
	policies    []string
	budgets     []int
	recallEvery int
	needles     bool
	atLeast     int
	items       bool
}

// sweep returns the rows of the results, and how many runs went into them.
func (j job) sweep(ctx context.Context, b *bench, runs *transcript.Set) (rows []*tally, swept int, err error) {
	type result struct {
		rows []*tally
		err  error
	}
	one := func(run *transcript.Run) result {
		if run.History.Tokens() < j.atLeast || len(run.History.Units) == 0 {
			return result{}
		}
		sweep := j.sweepTurns
		if j.needles {
			sweep = j.sweepNeedles
		}
		rows, err := sweep(ctx, b, run)
		if err != nil {
			err = fmt.Errorf("%s: %w", run.Name, err)
		}
		return result{rows, err}
	}
	for done, err := range transcript.Map(ctx, runs, one) {
		if err := errors.Join(err, done.err); err != nil {
			return nil, 0, err
		}
		for i, row := range done.rows {
			if i == len(rows) {
				rows = append(rows, &tally{name: row.name})
			}
			rows[i].add(row)
		}
		swept += min(len(done.rows), 1)
	}
	if swept == 0 {
		return nil, 0, errors.New("there is no run to send")
	}
	return rows, swept, nil
}

func (j job) settings() []setting {
	var all []setting
	for _, budget := range j.budgets {
		for _, policy := range j.policies {
			all = append(all, setting{policy, budget})
		}
	}
	return all
}

func (j job) subject(run *transcript.Run, body []byte) (*subject, error) {
	if !j.items {
		return newSubject(run.Name, run.Format, body)
	}
	body, err := convert.Items(body)
	format, unknown := formats.ByName("responses")
	if err != nil || unknown != nil {
		return nil, errors.Join(errors.New("cannot convert it to items"), err)
	}
	return newSubject(run.Name, format, body)
}

func (j job) sweepTurns(ctx context.Context, b *bench, run *transcript.Run) ([]*tally, error) {
	s, err := j.subject(run, run.Body(len(run.History.Messages)))
	if err != nil {
		return nil, err
	}
	var rows []*tally
	for _, under := range j.settings() {
		row, err := b.sweepTurns(ctx, s, under, j.recallEvery)
		if err != nil {
			return nil, err
		}
		rows = append(rows, row)
	}
	return rows, nil
}

func (j job) sweepNeedles(ctx context.Context, b *bench, run *transcript.Run) ([]*tally, error) {
	if run.Format.Name() != "chat" {
		return nil, errors.New("needles are planted in Chat Completions runs; --items converts them afterwards")
	}
	var rows []*tally
	for _, form := range []string{"tools", "line"} {
		body, needles, err := haystack(run, form == "tools")
		if err != nil {
			return nil, err
		}
		s, err := j.subject(run, body)
		if err != nil {
			return nil, err
		}
		for _, under := range j.settings() {
			for _, delivery := range []string{"whole", "streamed"} {
				row := &tally{name: fmt.Sprint(under.policy, " ", under.budget, " ", form, " ", delivery)}
				if err := b.hunt(ctx, s, needles, under, delivery == "streamed", row); err != nil {
					return nil, err
				}
				rows = append(rows, row)
			}
		}
	}
	return rows, nil
}
