package sqlite

import (
	"context"
	"errors"
)

// ErrClosed is the error of a closed Pool.
var ErrClosed = errors.New("the store is closed")

// A Pool lends connections, and opens them as they are needed.
type Pool struct {
	connect func() (*Conn, error)
	// lent holds one element for each connection that is in use.
	lent   chan struct{}
	idle   chan *Conn
	closed chan struct{}
}

// NewPool returns a pool of up to size connections. It opens the first connection at
// once.
func NewPool(size int, connect func() (*Conn, error)) (*Pool, error) {
	first, err := connect()
	if err != nil {
		return nil, err
	}
	p := &Pool{connect: connect, lent: make(chan struct{}, size), idle: make(chan *Conn, size), closed: make(chan struct{})}
	p.idle <- first
	return p, nil
}

// Use waits for a free connection, and calls the given function with it. If ctx ends
// first, Use returns the context's error.
func (p *Pool) Use(ctx context.Context, work func(*Conn) error) error {
	select {
	case p.lent <- struct{}{}:
		return p.lend(work)
	case <-p.closed:
		return ErrClosed
	case <-ctx.Done():
		return ctx.Err()
	}
}

// TryUse calls the given function with a connection if one is free now, and otherwise
// does nothing.
func (p *Pool) TryUse(work func(*Conn) error) error {
	select {
	case p.lent <- struct{}{}:
		return p.lend(work)
	default:
		return nil
	}
}

func (p *Pool) lend(work func(*Conn) error) (err error) {
	defer func() { <-p.lent }()
	var c *Conn
	select {
	case c = <-p.idle:
	default:
		c, err = p.connect()
		if err != nil {
			return err
		}
	}
	err = work(c)
	if c.swollen && !c.nameless {
		return errors.Join(err, c.Close())
	}
	p.idle <- c
	return err
}

// Close waits until no connection is in use, and then closes every connection.
func (p *Pool) Close() (err error) {
	close(p.closed)
	for range cap(p.lent) {
		p.lent <- struct{}{}
	}
	for len(p.idle) > 0 {
		err = errors.Join(err, (<-p.idle).Close())
	}
	return err
}
