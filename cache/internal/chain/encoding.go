package chain

import (
	"encoding/binary"
	"errors"
	"time"
)

// ErrBroken means that a history cannot be rebuilt from the store, or that the result
// does not match the history's id.
var ErrBroken = errors.New("the stored history is damaged: delete the conversation, and its next request stores it again")

const (
	entrySize = len(ID{}) + 8
	// maxEntries keeps a damaged length from exhausting memory.
	maxEntries = 1 << 24
)

// Encode returns the link's stored bytes, which are the same in every format of the
// store: the fields Parent, Time, Extends and Format, and then the runs. A run of new
// entries is written as the number 2*length, followed by the entries. A run that is
// copied from the parent is written as 2*length+1, followed by the run's position in
// the parent.
func (l *Link) Encode() []byte {
	data := append(make([]byte, 0, 256), l.Parent[:]...)
	data = binary.BigEndian.AppendUint64(data, uint64(l.Time.UnixNano()))
	if l.Extends {
		data = append(data, 1)
	} else {
		data = append(data, 0)
	}
	data = binary.AppendUvarint(data, uint64(len(l.Format)))
	data = append(data, l.Format...)
	for _, r := range l.runs {
		if r.entries == nil {
			data = binary.AppendUvarint(data, uint64(r.length)*2+1)
			data = binary.AppendUvarint(data, uint64(r.source))
			continue
		}
		data = binary.AppendUvarint(data, uint64(r.length)*2)
		for _, entry := range r.entries {
			data = append(data, entry.Sum[:]...)
			data = binary.BigEndian.AppendUint64(data, entry.Meaning)
		}
	}
	return data
}

// Decode reads what [Link.Encode] wrote. The result shares no memory with the argument.
func Decode(data []byte) (*Link, error) {
	const fixed = len(ID{}) + 8 + 1
	if len(data) < fixed {
		return nil, ErrBroken
	}
	link := &Link{
		Parent:  ID(data),
		Time:    time.Unix(0, int64(binary.BigEndian.Uint64(data[len(ID{}):]))),
		Extends: data[fixed-1] == 1,
	}
	size, data, ok := cutNumber(data[fixed:])
	if !ok || size > len(data) {
		return nil, ErrBroken
	}
	link.Format, data = string(data[:size]), data[size:]
	for len(data) > 0 {
		var r run
		if r, data, ok = cutRun(data); !ok {
			return nil, ErrBroken
		}
		r.start = link.length()
		if r.start+r.length > maxEntries {
			return nil, ErrBroken
		}
		link.runs = append(link.runs, r)
	}
	return link, nil
}

func cutRun(data []byte) (r run, rest []byte, ok bool) {
	header, data, ok := cutNumber(data)
	r.length = header / 2
	if !ok || r.length == 0 {
		return r, nil, false
	}
	if header%2 == 1 {
		r.source, data, ok = cutNumber(data)
		return r, data, ok
	}
	if r.length > len(data)/entrySize {
		return r, nil, false
	}
	r.entries = make([]Entry, r.length)
	for i := range r.entries {
		size := copy(r.entries[i].Sum[:], data)
		r.entries[i].Meaning = binary.BigEndian.Uint64(data[size:])
		data = data[entrySize:]
	}
	return r, data, true
}

func cutNumber(data []byte) (number int, rest []byte, ok bool) {
	value, size := binary.Uvarint(data)
	if size <= 0 || value > 2*maxEntries+1 {
		return 0, nil, false
	}
	return int(value), data[size:], true
}
