// Package experiment divides conversations among arms, and compares the arms.
package experiment

import (
	"crypto/sha256"
	"encoding/binary"
	"math"

	"winnow/config"
)

// Assign returns a conversation's arm, or the zero Arm if no arm has weight.
//
// It is a pure hash, so replicas and restarts agree with no store. Each arm
// draws an exponential waiting time at the rate of its weight, and the shortest
// wins. Reordering the arms therefore moves no conversation, and changing one
// arm's weight moves conversations only into or out of that arm.
func Assign(e config.Experiment, tenant, conversation string) config.Arm {
	var winner config.Arm
	shortest := math.Inf(1)
	for _, arm := range e.Arms {
		if arm.Weight <= 0 {
			continue
		}
		if wait := -math.Log(uniform(e.Name, arm.Name, tenant, conversation)) / arm.Weight; wait < shortest {
			winner, shortest = arm, wait
		}
	}
	return winner
}

// uniform hashes the fields to a number strictly between 0 and 1. Changing it
// would move the conversations of every running experiment.
func uniform(fields ...string) float64 {
	joined := make([]byte, 0, 256)
	for _, field := range fields {
		joined = binary.AppendUvarint(joined, uint64(len(field)))
		joined = append(joined, field...)
	}
	sum := sha256.Sum256(joined)
	return (float64(binary.BigEndian.Uint64(sum[:])>>12) + 0.5) / (1 << 52)
}
