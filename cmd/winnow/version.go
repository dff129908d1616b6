package main

import (
	"cmp"
	"runtime/debug"
)

// A release build sets these. Any other learns them from what Go recorded.
var version, commit string

func describeVersion() string {
	const shortCommit = 7
	number, revision := version, commit
	if build, ok := debug.ReadBuildInfo(); ok {
		number = cmp.Or(number, build.Main.Version)
		for _, setting := range build.Settings {
			if setting.Key == "vcs.revision" {
				revision = cmp.Or(revision, setting.Value[:min(len(setting.Value), shortCommit)])
			}
		}
	}
	return cmp.Or(number, "(devel)") + ", commit " + cmp.Or(revision, "unknown")
}
