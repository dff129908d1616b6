-- Format 3 of the file. Times are nanoseconds since 1970. A key is a digest of
-- names, so that no index holds text, and a name of any length is cheap to find.

-- A conversation that is deleted or has expired loses its key and its names at
-- once. Its parts go in batches, and then its row.
CREATE TABLE conversations (
  id INTEGER PRIMARY KEY,
  key BLOB UNIQUE,
  expires INTEGER NOT NULL,
  tenant BLOB,
  name BLOB,
  head BLOB -- NULL until it has a history
);

-- Links, messages, notes and steps share a table, so a request touches few pages.
CREATE TABLE parts (
  conversation INTEGER NOT NULL,
  kind INTEGER NOT NULL,
  key BLOB NOT NULL,
  name BLOB, -- a note's name; for any other part, 'zstd' or 'variant' if its value is packed
  value BLOB NOT NULL,
  UNIQUE (conversation, kind, key)
);

-- Marks that stop a request's late writes from undoing a deletion.
CREATE TABLE deletions (key BLOB PRIMARY KEY, time INTEGER NOT NULL) WITHOUT ROWID;

CREATE TABLE tables (
  id INTEGER PRIMARY KEY,
  key BLOB NOT NULL UNIQUE,
  epoch INTEGER NOT NULL,
  sequence INTEGER NOT NULL,
  floor INTEGER NOT NULL, -- deletions after this sequence are all still marked
  live INTEGER NOT NULL, -- how many rows have a value
  dead INTEGER NOT NULL, -- and how many have none
  name BLOB NOT NULL
);

CREATE TABLE rows (
  owner INTEGER NOT NULL,
  key BLOB NOT NULL,
  position INTEGER NOT NULL, -- in the order of writing
  name BLOB NOT NULL,
  value BLOB, -- NULL marks a deletion
  UNIQUE (owner, key),
  UNIQUE (owner, position)
);

CREATE TABLE counter_sets (id INTEGER PRIMARY KEY, key BLOB NOT NULL UNIQUE, expires INTEGER NOT NULL);

CREATE TABLE counters (
  owner INTEGER NOT NULL,
  key BLOB NOT NULL,
  count INTEGER NOT NULL,
  name BLOB NOT NULL,
  UNIQUE (owner, key)
);
