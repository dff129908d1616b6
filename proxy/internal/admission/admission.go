// Package admission shares out the memory that requests' bodies may take, so that no
// caller's large or slow requests shut out the requests of another caller.
package admission

import (
	"sync"
	"time"
)

// An upload that has taken longer than slowUpload may be cut off to make room for
// another request, however small the upload is.
const slowUpload = 2 * time.Second

// A Pool is safe for concurrent use.
type Pool struct {
	size int64
	// common is the part of the pool that is first come, first served. Once that part is
	// used up, a tenant may hold at most half of what the other tenants leave free, so
	// some room always remains.
	common int64

	mu       sync.Mutex // guards what follows, and the shares
	used     int64
	byTenant map[string]int64
	uploads  map[*Share]struct{}
}

// NewPool returns a pool of size bytes.
func NewPool(size int64) *Pool {
	return &Pool{size: size, common: size - size/4, byTenant: map[string]int64{}, uploads: map[*Share]struct{}{}}
}

// A Share is the part of the pool that one request holds.
type Share struct {
	pool      *Pool
	tenant    string
	start     time.Time
	interrupt func()
	held      int64
	cut       bool
}

// Open returns an empty share for a request whose body has yet to arrive. Until the body
// has arrived, the pool may take the share back. The pool then calls the function
// "interrupt", which must not block.
func (p *Pool) Open(tenant string, interrupt func()) *Share {
	s := &Share{pool: p, tenant: tenant, start: time.Now(), interrupt: interrupt}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.uploads[s] = struct{}{}
	return s
}

// Arrived ends the upload. It reports false if the share has been taken back.
func (s *Share) Arrived() bool {
	s.pool.mu.Lock()
	defer s.pool.mu.Unlock()
	delete(s.pool.uploads, s)
	return !s.cut
}

// Resize sets the share to the given size in bytes, and reports whether there was room.
// A size larger than the pool's common part (see Pool.common) is counted as the size of
// that part. So there is always room if no other request holds any of the pool.
func (s *Share) Resize(size int64) bool {
	p := s.pool
	p.mu.Lock()
	defer p.mu.Unlock()
	size = min(size, p.common)
	if s.cut {
		return false
	}
	for size > s.held && !p.fits(s.tenant, size-s.held) {
		victim := p.victim(s, size)
		if victim == nil {
			return false
		}
		victim.set(0)
		victim.cut = true
		delete(p.uploads, victim)
		victim.interrupt()
	}
	s.set(size)
	return true
}

func (p *Pool) fits(tenant string, more int64) bool {
	own := p.byTenant[tenant]
	return p.used+more <= p.common || own+more <= (p.size-(p.used-own))/2
}

// victim chooses an unfinished upload to cut off, so that another share (the argument
// "needy") can grow to the given size. An upload qualifies if it is slow, or if it holds
// more than that size. The method returns the largest upload that qualifies, or nil.
//
// A limit for each tenant would not be enough to stop stalled connections from filling
// the pool. Anyone can make up API keys, and each key counts as a new tenant.
func (p *Pool) victim(needy *Share, size int64) *Share {
	// A tenant that already holds much may cut off only its own uploads.
	modest := p.byTenant[needy.tenant]-needy.held <= p.size/16
	var largest *Share
	for s := range p.uploads {
		yields := s.held > size || s.held > 0 && time.Since(s.start) > slowUpload
		if s != needy && yields && (modest || s.tenant == needy.tenant) && (largest == nil || s.held > largest.held) {
			largest = s
		}
	}
	return largest
}

func (s *Share) set(size int64) {
	p := s.pool
	p.used += size - s.held
	p.byTenant[s.tenant] += size - s.held
	if p.byTenant[s.tenant] == 0 {
		delete(p.byTenant, s.tenant)
	}
	s.held = size
}

// Release gives everything back.
func (s *Share) Release() {
	s.pool.mu.Lock()
	defer s.pool.mu.Unlock()
	delete(s.pool.uploads, s)
	s.set(0)
}
