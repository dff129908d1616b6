package session

// Of returns a session that has only an entry.
func Of(entry Entry) Session {
	entry.Format = entryFormat
	return Session{entry: entry}
}

// Entry returns what the store keeps of the session.
func (s Session) Entry() Entry { return s.entry }
