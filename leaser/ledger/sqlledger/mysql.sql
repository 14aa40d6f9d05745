-- The seqlease ledger for MySQL and MariaDB, schema version 1, revision 2. Times are milliseconds since 1970.
-- It also migrates a ledger of an earlier revision, whose processes may go on running.
-- Texts are binary, because the default collations fold case and accents.

-- One row for each counter. id is the SHA-256 of name, the counter's key.
CREATE TABLE IF NOT EXISTS seqlease_counters (
  id          BINARY(32)     NOT NULL PRIMARY KEY,
  name        LONGBLOB       NOT NULL,
  highest     BIGINT         NOT NULL,
  closed      BIGINT         NOT NULL,
  fingerprint VARBINARY(255) NOT NULL,
  expire_ms   BIGINT         NOT NULL,
  INDEX seqlease_counters_expiry (expire_ms)
) ENGINE = InnoDB;

-- One row for each range. The serials above kept were handed back.
CREATE TABLE IF NOT EXISTS seqlease_claims (
  counter_id   BINARY(32)     NOT NULL,
  kept         BIGINT         NOT NULL,
  id           VARBINARY(255) NOT NULL,
  first_serial BIGINT         NOT NULL,
  last_serial  BIGINT         NOT NULL,
  handed_back  BOOLEAN        NOT NULL,
  owner_id     VARBINARY(255) NOT NULL,
  holder       VARBINARY(255) NOT NULL,
  rule_id      VARBINARY(255) NOT NULL,
  claimed_ms   BIGINT         NOT NULL,
  PRIMARY KEY (counter_id, kept, id),
  INDEX seqlease_claims_handed_back (handed_back, counter_id, last_serial),
  INDEX seqlease_claims_age (claimed_ms)
) ENGINE = InnoDB;

CREATE TABLE IF NOT EXISTS seqlease_schema (version INT NOT NULL PRIMARY KEY) ENGINE = InnoDB;

INSERT IGNORE INTO seqlease_schema (version) VALUES (1);

-- Revision 2. On MySQL, which has no IF NOT EXISTS for them, leave out each ALTER that has run before.

-- Galera lets two nodes lock one row, and notices only if both change it. So every claim raises changes.
ALTER TABLE seqlease_counters /*M! WAIT 2 */ ADD COLUMN /*M! IF NOT EXISTS */ changes BIGINT NOT NULL DEFAULT 0;

-- The date of a counter's latest gapless number, as YYYY-MM-DD, or empty if it has none.
ALTER TABLE seqlease_counters /*M! WAIT 2 */ ADD COLUMN /*M! IF NOT EXISTS */ last_date VARBINARY(255) NOT NULL DEFAULT '';

-- Listings follow this order. An index cannot hold a name of any length.
ALTER TABLE seqlease_counters /*M! WAIT 2 */ ADD COLUMN /*M! IF NOT EXISTS */ short_name VARBINARY(1024) AS (SUBSTR(name, 1, 1024)) VIRTUAL;

ALTER TABLE seqlease_counters /*M! WAIT 2 */ ADD INDEX /*M! IF NOT EXISTS */ seqlease_counters_order (short_name, id);

-- One row for each range that its holder will never issue, and did not hand back.
CREATE TABLE IF NOT EXISTS seqlease_drops (
  counter_id   BINARY(32)     NOT NULL,
  last_serial  BIGINT         NOT NULL,
  owner_id     VARBINARY(255) NOT NULL,
  first_serial BIGINT         NOT NULL,
  settled_ms   BIGINT         NOT NULL,
  PRIMARY KEY (counter_id, last_serial, owner_id),
  INDEX seqlease_drops_age (settled_ms)
) ENGINE = InnoDB;

-- One row for each holder that has closed.
CREATE TABLE IF NOT EXISTS seqlease_holders (
  owner_id   VARBINARY(255) NOT NULL PRIMARY KEY,
  settled_ms BIGINT         NOT NULL,
  INDEX seqlease_holders_age (settled_ms)
) ENGINE = InnoDB;

-- One row for each gapless number, never pruned. ref_id is the SHA-256 of rule, scope and ref.
-- spec, vars and wall_time print the number again.
CREATE TABLE IF NOT EXISTS seqlease_numbers (
  counter_id BINARY(32)     NOT NULL,
  serial     BIGINT         NOT NULL,
  ref_id     BINARY(32)     NULL UNIQUE,
  ref        BLOB           NOT NULL,
  rule_id    VARBINARY(255) NOT NULL,
  date       VARBINARY(255) NOT NULL,
  wall_time  VARBINARY(255) NOT NULL,
  vars       BLOB           NOT NULL,
  spec       BLOB           NOT NULL,
  issued_ms  BIGINT         NOT NULL,
  PRIMARY KEY (counter_id, serial)
) ENGINE = InnoDB;

-- One row for each cancelled number, never pruned.
CREATE TABLE IF NOT EXISTS seqlease_voids (
  counter_id BINARY(32) NOT NULL,
  serial     BIGINT     NOT NULL,
  number     BLOB       NOT NULL,
  who        BLOB       NOT NULL,
  reason     BLOB       NOT NULL,
  voided_ms  BIGINT     NOT NULL,
  PRIMARY KEY (counter_id, serial)
) ENGINE = InnoDB;

-- Tells this ledger from any other, so that a transaction on another database is refused.
CREATE TABLE IF NOT EXISTS seqlease_identity (one INT NOT NULL PRIMARY KEY, id VARBINARY(255) NOT NULL) ENGINE = InnoDB;

INSERT IGNORE INTO seqlease_identity (one, id) VALUES (1, UUID());

-- Append-only logs: the versions of rules, and the edits of stored rules.
-- log_id is the SHA-256 of the log's name, and key_id that of name and key.
CREATE TABLE IF NOT EXISTS seqlease_log (
  log_id      BINARY(32) NOT NULL,
  seq         BIGINT     NOT NULL,
  key_id      BINARY(32) NOT NULL,
  entry_key   LONGBLOB   NOT NULL,
  entry_value LONGBLOB   NOT NULL,
  PRIMARY KEY (log_id, seq),
  INDEX seqlease_log_keys (key_id, seq)
) ENGINE = InnoDB;

-- A revision only adds to the schema. A program refuses a later version, but not a later revision.
CREATE TABLE IF NOT EXISTS seqlease_revisions (revision INT NOT NULL PRIMARY KEY) ENGINE = InnoDB;

INSERT IGNORE INTO seqlease_revisions (revision) VALUES (2);
