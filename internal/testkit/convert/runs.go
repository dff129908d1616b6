package convert

import (
	"context"
	"fmt"
	"slices"

	"winnow/internal/testkit/provider"
	"winnow/replay/transcript"
)

// Each calls use with each run of some transcripts, in order, until it fails.
func Each(ctx context.Context, source transcript.Source, use func(name string, run *provider.Request) error) error {
	set, err := transcript.Open(ctx, source)
	if err != nil {
		return err
	}
	defer set.Close()
	if len(set.Bad) > 0 {
		return set.Bad[0]
	}
	for run, err := range set.Runs(ctx) {
		if err != nil {
			return err
		}
		at := slices.IndexFunc(provider.Spoken, func(d provider.Dialect) bool { return d.Name() == run.Format.Name() })
		request, err := provider.Decode(provider.Spoken[at], run.Body(len(run.History.Messages)))
		if err == nil {
			err = use(run.Name, request)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", run.Place, err)
		}
	}
	return nil
}
