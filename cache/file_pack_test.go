package cache_test

import (
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"winnow/internal/store"
	"winnow/internal/testkit/storetest"
)

func TestTheDictionaryIsAsStoredFilesNeedIt(t *testing.T) {
	if sum := fmt.Sprintf("%x", sha256.Sum256(contents(t, "file_pack.dict"))); !strings.HasPrefix(sum, "6fdb17f6f19deda2") {
		t.Error("file_pack.dict has changed, so files that were written with it would no longer be read")
	}
}

func TestEditedMessagesTakeLittleRoomAndComeBackWhole(t *testing.T) {
	t.Parallel()
	random := make([]byte, 200_000)
	_, _ = rand.NewChaCha8([32]byte{}).Read(random) // it cannot fail
	path, plain := storetest.Path(t), string(random)
	s := open(t, path)
	save(t, s, ref, plain+marker)
	saved, edited := snapshot(plain, "next"), "a note, "+plain[7:]+", and another"
	check(t, s.Save(t.Context(), ref, saved))
	sent := step(saved, edited)
	sent.Pieces[0].EditOf = saved.Messages[0]
	check(t, s.SaveStep(t.Context(), ref, sent))
	wantLatest(t, s, ref, plain, "next")
	wantSteps(t, s, ref, plain+",next: "+edited)
	check(t, s.Close())
	if size := len(onDisk(t, path)); size > len(plain)*3/2 {
		t.Errorf("three versions of %d bytes take %d", len(plain), size)
	}
}

func TestAMessageThatChangesAtEveryTurnStaysReadable(t *testing.T) {
	t.Parallel()
	s, ref, text := storetest.File(t), store.Ref{Conversation: "c"}, noise()
	for turn := range 8 {
		system := fmt.Sprint("system ", turn*turn*turn, text[turn:])
		save(t, s, ref, system, "a")
		wantLatest(t, s, ref, system, "a")
	}
}
