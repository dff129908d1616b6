// Clients runs real agents and SDKs through winnow to a scripted upstream.
// Start it with scripts/clients/run, which installs them and shuts out the network.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"slices"

	"winnow/internal/testkit/child"
)

func main() {
	binary := flag.String("winnow", "", "the binary to run")
	packages := flag.String("packages", "", "the folder with the SDKs' scripts")
	results := flag.String("results", "", "the folder for winnow's logs and the upstream's requests")
	flag.Parse()
	child.Main("clients", func(ctx context.Context) error {
		return run(ctx, trial{binary: *binary, packages: *packages}, *results, flag.Args())
	})
}

func run(ctx context.Context, t trial, results string, names []string) error {
	if err := child.Isolated(); err != nil {
		return err
	}
	chosen, err := choose(names)
	if err != nil {
		return err
	}
	failed := 0
	for _, c := range chosen {
		for _, how := range c.ways() {
			folder, err := os.MkdirTemp(results, c.name+"-")
			if err != nil || ctx.Err() != nil {
				return errors.Join(err, ctx.Err())
			}
			t.witness = &witness{client: c, folder: folder, sizes: map[bool]int{}}
			summary, err := t.run(ctx, how)
			if err != nil {
				failed++
				fmt.Printf("FAIL  %s, %s: %v\n", c.name, how, err)
			} else {
				fmt.Printf("ok    %s, %s: %s\n", c.name, how, summary)
			}
		}
	}
	if failed > 0 {
		return fmt.Errorf("%d trials failed", failed)
	}
	return nil
}

func choose(names []string) (chosen []client, err error) {
	all := slices.Concat(clients, inClouds(), ofGoogle())
	if len(names) == 0 {
		return all, nil
	}
	var known []string
	for _, c := range all {
		known = append(known, c.name)
	}
	for _, name := range names {
		at := slices.Index(known, name)
		if at < 0 {
			return nil, fmt.Errorf("there is no client %q; choose from %v", name, known)
		}
		chosen = append(chosen, all[at])
	}
	return chosen, nil
}
