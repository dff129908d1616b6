-- This is format 3 of the file. Times are nanoseconds since 1970. A column called "key"
-- holds a digest in place of a name, so that no index holds text, and a name of any
-- length is cheap to find.

-- When a conversation is deleted or expires, its key and its names are set to NULL at
-- once. Its parts are then deleted in batches, and its row is deleted last.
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

-- Each row records a deletion, so that a request which started earlier cannot write the
-- deleted data back.
CREATE TABLE deletions (key BLOB PRIMARY KEY, time INTEGER NOT NULL) WITHOUT ROWID;

-- The store offers its callers tables of keys and values (see store.Tables). The SQL table
-- "tables" describes each such table, and the SQL table "rows" holds the keys and values.
-- When a caller deletes a key, the key stays in "rows" for a while with a NULL value, so
-- that readers learn of the deletion.
CREATE TABLE tables (
  id INTEGER PRIMARY KEY,
  key BLOB NOT NULL UNIQUE,
  epoch INTEGER NOT NULL,
  sequence INTEGER NOT NULL,
  -- The column "floor" holds a sequence number. Every key that was deleted after that number
  -- is still in "rows".
  floor INTEGER NOT NULL,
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
