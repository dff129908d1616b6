package storetest

import (
	"context"
	"errors"
	"runtime"
	"testing"
	"time"

	"winnow/internal/store"
)

func TestFaultyFailsHangsAndHeals(t *testing.T) {
	faulty := NewFaulty(File(t))
	var s store.Store = faulty

	faulty.Fail()
	if _, err := s.Tenants(t.Context()); !errors.Is(err, store.ErrUnavailable) {
		t.Errorf("a failing store gave %v", err)
	}

	faulty.Hang()
	ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
	defer cancel()
	if err := s.Drop(ctx, "table"); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("a hung store gave %v", err)
	}

	done := make(chan error)
	go func() { done <- s.Drop(t.Context(), "table") }()
	for faulty.Calls() < 3 {
		runtime.Gosched()
	}
	faulty.Heal()
	if err := <-done; err != nil {
		t.Errorf("a call that outlasted the hang gave %v", err)
	}
}
