-- The seqlease ledger for PostgreSQL, schema version 1, revision 2. Times are milliseconds since 1970.
-- It also migrates a ledger of an earlier revision, whose processes may go on running.

-- One row for each counter. id is the SHA-256 of name, the counter's key.
CREATE TABLE IF NOT EXISTS seqlease_counters (
  id          bytea  PRIMARY KEY,
  name        bytea  NOT NULL,
  highest     bigint NOT NULL,
  closed      bigint NOT NULL,
  fingerprint text   NOT NULL,
  expire_ms   bigint NOT NULL
);

CREATE INDEX IF NOT EXISTS seqlease_counters_expiry ON seqlease_counters (expire_ms);

-- One row for each range. The serials above kept were handed back.
CREATE TABLE IF NOT EXISTS seqlease_claims (
  counter_id   bytea   NOT NULL,
  kept         bigint  NOT NULL,
  id           text    NOT NULL,
  first_serial bigint  NOT NULL,
  last_serial  bigint  NOT NULL,
  handed_back  boolean NOT NULL,
  owner_id     text    NOT NULL,
  holder       text    NOT NULL,
  rule_id      text    NOT NULL,
  claimed_ms   bigint  NOT NULL,
  PRIMARY KEY (counter_id, kept, id)
);

CREATE INDEX IF NOT EXISTS seqlease_claims_handed_back ON seqlease_claims (counter_id, last_serial) WHERE handed_back;

CREATE INDEX IF NOT EXISTS seqlease_claims_age ON seqlease_claims (claimed_ms);

CREATE TABLE IF NOT EXISTS seqlease_schema (version integer PRIMARY KEY);

INSERT INTO seqlease_schema (version) VALUES (1) ON CONFLICT DO NOTHING;

-- Revision 2.

-- Listings follow this order. An index cannot hold a name of any length.
CREATE INDEX IF NOT EXISTS seqlease_counters_order ON seqlease_counters (substr(name, 1, 1024), id);

-- One row for each range that its holder will never issue, and did not hand back.
CREATE TABLE IF NOT EXISTS seqlease_drops (
  counter_id   bytea  NOT NULL,
  last_serial  bigint NOT NULL,
  owner_id     text   NOT NULL,
  first_serial bigint NOT NULL,
  settled_ms   bigint NOT NULL,
  PRIMARY KEY (counter_id, last_serial, owner_id)
);

CREATE INDEX IF NOT EXISTS seqlease_drops_age ON seqlease_drops (settled_ms);

-- One row for each holder that has closed.
CREATE TABLE IF NOT EXISTS seqlease_holders (
  owner_id   text   PRIMARY KEY,
  settled_ms bigint NOT NULL
);

CREATE INDEX IF NOT EXISTS seqlease_holders_age ON seqlease_holders (settled_ms);

-- The date of a counter's latest gapless number, as YYYY-MM-DD, or empty if it has none.
ALTER TABLE seqlease_counters ADD COLUMN IF NOT EXISTS last_date text NOT NULL DEFAULT '';

-- One row for each gapless number, never pruned. ref_id is the SHA-256 of rule, scope and ref.
-- spec, vars and wall_time print the number again.
CREATE TABLE IF NOT EXISTS seqlease_numbers (
  counter_id bytea  NOT NULL,
  serial     bigint NOT NULL,
  ref_id     bytea  UNIQUE,
  ref        text   NOT NULL,
  rule_id    text   NOT NULL,
  date       text   NOT NULL,
  wall_time  text   NOT NULL,
  vars       text   NOT NULL,
  spec       text   NOT NULL,
  issued_ms  bigint NOT NULL,
  PRIMARY KEY (counter_id, serial)
);

-- One row for each cancelled number, never pruned.
CREATE TABLE IF NOT EXISTS seqlease_voids (
  counter_id bytea  NOT NULL,
  serial     bigint NOT NULL,
  number     text   NOT NULL,
  who        text   NOT NULL,
  reason     text   NOT NULL,
  voided_ms  bigint NOT NULL,
  PRIMARY KEY (counter_id, serial)
);

-- Tells this ledger from any other, so that a transaction on another database is refused.
CREATE TABLE IF NOT EXISTS seqlease_identity (one integer PRIMARY KEY, id text NOT NULL);

INSERT INTO seqlease_identity (one, id) VALUES (1, gen_random_uuid()::text) ON CONFLICT DO NOTHING;

-- Append-only logs: the versions of rules, and the edits of stored rules.
-- log_id is the SHA-256 of the log's name, and key_id that of name and key.
CREATE TABLE IF NOT EXISTS seqlease_log (
  log_id      bytea  NOT NULL,
  seq         bigint NOT NULL,
  key_id      bytea  NOT NULL,
  entry_key   bytea  NOT NULL,
  entry_value bytea  NOT NULL,
  PRIMARY KEY (log_id, seq)
);

CREATE INDEX IF NOT EXISTS seqlease_log_keys ON seqlease_log (key_id, seq);

-- A revision only adds to the schema. A program refuses a later version, but not a later revision.
CREATE TABLE IF NOT EXISTS seqlease_revisions (revision integer PRIMARY KEY);

INSERT INTO seqlease_revisions (revision) VALUES (2) ON CONFLICT DO NOTHING;
