package boltfile

import (
	"bytes"
	"context"
)

// Check looks for damage to the file's structure, until it has seen every page
// or ctx ends. It cannot tell whether a value has changed.
func (c *Commit) Check(ctx context.Context) error {
	w := walk{Commit: c, claimed: make([]bool, c.pages)}
	if c.ListsFreePages() {
		free, err := c.FreePages()
		if err != nil {
			return err
		}
		for _, id := range free {
			if !w.claim(id) {
				return damaged(c.freelist)
			}
		}
		if _, err := w.take(c.freelist); err != nil {
			return err
		}
	}
	return w.tree(ctx, c.root, nil)
}

// A walk lets each page be used once, which also rules out loops.
type walk struct {
	*Commit
	claimed []bool
}

func (w *walk) claim(id uint64) bool {
	if id < 2 || id >= w.pages || w.claimed[id] {
		return false
	}
	w.claimed[id] = true
	return true
}

func (w *walk) take(id uint64) (page, error) {
	p, err := w.read(id)
	for part := range uint64(len(p)) / w.pageSize {
		if !w.claim(id + part) {
			return nil, damaged(id)
		}
	}
	return p, err
}

// tree checks a page and those below it. Its keys are no lower than least.
func (w *walk) tree(ctx context.Context, id uint64, least []byte) error {
	if ctx.Err() != nil {
		return nil
	}
	p, err := w.take(id)
	if err != nil {
		return err
	}
	return w.node(ctx, id, p, least)
}

func (w *walk) node(ctx context.Context, id uint64, p page, least []byte) error {
	if p.kind() != leafPage && (p.kind() != branchPage || p.count() == 0) {
		return damaged(id)
	}
	var previous []byte
	for i := range p.count() {
		e, ok := p.element(i)
		if !ok || bytes.Compare(previous, e.key) >= 0 || bytes.Compare(e.key, least) < 0 {
			return damaged(id)
		}
		previous = e.key
		var err error
		switch {
		case p.kind() == branchPage:
			err = w.tree(ctx, e.child, e.key)
		case e.isBucket:
			err = w.bucket(ctx, id, e.value)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// bucket checks a value that names a root page, or else holds a small leaf itself.
func (w *walk) bucket(ctx context.Context, id uint64, value []byte) error {
	if len(value) < bucketSize {
		return damaged(id)
	}
	if root := native.Uint64(value); root != 0 {
		return w.tree(ctx, root, nil)
	}
	inline := page(value[bucketSize:])
	if len(inline) < headerSize || inline.kind() != leafPage {
		return damaged(id)
	}
	return w.node(ctx, id, inline, nil)
}

type element struct {
	key, value []byte
	child      uint64
	isBucket   bool
}

// element fails if any part of it lies outside the page.
func (p page) element(i int) (e element, ok bool) {
	at := headerSize + i*elementSize
	if at+elementSize > len(p) {
		return e, false
	}
	rest := p[at:]
	word := func(n int) uint64 { return uint64(native.Uint32(rest[4*n:])) }
	var start, keySize, valueSize uint64
	if p.kind() == branchPage {
		start, keySize, e.child = word(0), word(1), native.Uint64(rest[8:])
	} else {
		e.isBucket, start, keySize, valueSize = word(0)&holdsBucket != 0, word(1), word(2), word(3)
	}
	if start+keySize+valueSize > uint64(len(rest)) {
		return e, false
	}
	e.key, e.value = rest[start:][:keySize], rest[start+keySize:][:valueSize]
	return e, true
}
