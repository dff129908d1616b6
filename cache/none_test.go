package cache_test

import (
	"testing"

	"winnow/cache"
	"winnow/config"
	"winnow/internal/store"
	"winnow/internal/testkit/storetest"
)

func TestWithNoStoreANilValueDeletesItsRow(t *testing.T) {
	kept, table := storetest.Open(t, config.NoStore, cache.Options{}), store.SumTables+"t"
	if _, err := kept.Write(t.Context(), table, nil, store.Row{Key: "a", Value: []byte("1")}, store.Row{Key: "a"}); err != nil {
		t.Fatal(err)
	}
	if changes, err := kept.Since(t.Context(), table, store.Version{}); err != nil || len(changes.Rows) > 0 {
		t.Errorf("the table has %v, %v", changes.Rows, err)
	}
}
