"""The schema, as numbered migrations. A released migration is never edited: append a new one."""

import itertools
from collections.abc import Callable

import apsw

from abhimem.core.records import digest
from abhimem.privacy.redact import VERSION, redact
from abhimem.text.words import searchable

_TABLES = """
-- Facts and messages share one table for one id space. Times are Unix milliseconds.
CREATE TABLE records (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    key TEXT NOT NULL UNIQUE,  -- the same in every copy of the memory
    kind TEXT NOT NULL CHECK (kind IN ('fact', 'message')),
    project TEXT,  -- NULL: everywhere
    source TEXT NOT NULL,
    session TEXT,
    said_at INTEGER NOT NULL,
    changed_at INTEGER NOT NULL DEFAULT 0,
    embedded INTEGER NOT NULL DEFAULT 0,
    -- messages
    role TEXT,
    slot TEXT,
    traits INTEGER NOT NULL DEFAULT 0,
    size INTEGER NOT NULL DEFAULT 0,
    learning INTEGER NOT NULL DEFAULT 0,
    ruled INTEGER NOT NULL DEFAULT 0,  -- the rules have read it, for want of the model
    attempts INTEGER NOT NULL DEFAULT 0,
    -- facts
    category TEXT,
    origin TEXT,
    status TEXT NOT NULL DEFAULT 'live' CHECK (status IN ('live', 'replaced')),
    replaced_by INTEGER REFERENCES records ON DELETE SET NULL,
    pinned INTEGER NOT NULL DEFAULT 0,
    edited INTEGER NOT NULL DEFAULT 0,
    moved INTEGER NOT NULL DEFAULT 0,
    reviewed INTEGER NOT NULL DEFAULT 0,
    unsettled INTEGER NOT NULL DEFAULT 0,  -- not yet compared with the others by vector
    repeats INTEGER NOT NULL DEFAULT 0,
    affirmed_at INTEGER NOT NULL DEFAULT 0,
    expires_at INTEGER,
    -- last, so that reading the columns above never walks a long text
    text TEXT NOT NULL,
    spaced TEXT  -- the text as it is indexed, where that differs
);
CREATE INDEX by_time ON records (kind, said_at);
CREATE INDEX facts_by_scope ON records (project, status) WHERE kind = 'fact';
CREATE INDEX facts_by_text ON records (substr(text, 1, 40)) WHERE kind = 'fact';
CREATE INDEX facts_to_review ON records (said_at)
    WHERE kind = 'fact' AND status = 'live' AND reviewed = 0;
CREATE INDEX timeline ON records (session, said_at, id, project, size, traits, kind)
    WHERE kind = 'message';
CREATE INDEX by_successor ON records (replaced_by) WHERE replaced_by IS NOT NULL;
CREATE INDEX by_slot ON records (slot) WHERE slot IS NOT NULL;
CREATE INDEX to_learn ON records (learning, said_at) WHERE learning > 1;
CREATE INDEX to_embed ON records (kind, id DESC) WHERE embedded = 0;
CREATE INDEX to_settle ON records (id) WHERE unsettled = 1;

-- Each time that a fact was said.
CREATE TABLE witnesses (
    key TEXT PRIMARY KEY,
    fact INTEGER NOT NULL REFERENCES records ON DELETE CASCADE,
    message TEXT,  -- a key, which outlives an expired message
    origin TEXT NOT NULL,
    session TEXT,
    project TEXT,
    said_at INTEGER NOT NULL,
    quote TEXT
);
CREATE INDEX witnesses_of_fact ON witnesses (fact, said_at, origin);
CREATE INDEX witnesses_in_message ON witnesses (message);

-- 'conflicts': both stay, and are shown together. 'agrees': the person wants both.
-- 'hides': `other` is left out in `fact`'s project.
CREATE TABLE links (
    fact INTEGER NOT NULL REFERENCES records ON DELETE CASCADE,
    other INTEGER NOT NULL REFERENCES records ON DELETE CASCADE,
    kind TEXT NOT NULL,
    PRIMARY KEY (fact, other)
) WITHOUT ROWID;
CREATE INDEX links_back ON links (other);

-- Unit float32 vectors of the model named in `meta`, one for each piece of a text.
CREATE TABLE vectors (
    id INTEGER PRIMARY KEY,
    record INTEGER NOT NULL REFERENCES records ON DELETE CASCADE,
    vector BLOB NOT NULL
);
CREATE INDEX vectors_of_record ON vectors (record);

-- What was forgotten or has expired, as keys and hashes.
CREATE TABLE marks (
    key TEXT PRIMARY KEY, at INTEGER NOT NULL, expired INTEGER NOT NULL DEFAULT 0
) WITHOUT ROWID;
CREATE TABLE cursors (path TEXT PRIMARY KEY, state TEXT NOT NULL) WITHOUT ROWID;
CREATE TABLE folders (path TEXT PRIMARY KEY, project TEXT NOT NULL, stamp TEXT NOT NULL);
CREATE TABLE meta (name TEXT PRIMARY KEY, value) WITHOUT ROWID;

-- Scopes whose files are behind ('' is everywhere). Kept here so that a crash loses no change.
CREATE TABLE unpublished (project TEXT PRIMARY KEY) WITHOUT ROWID;
INSERT INTO unpublished VALUES ('');
-- Counts for each scope, so that no view has to go through all the facts.
CREATE TABLE tallies (
    project TEXT PRIMARY KEY, live INTEGER, replaced INTEGER, unreviewed INTEGER
) WITHOUT ROWID;
CREATE TRIGGER fact_added AFTER INSERT ON records WHEN new.kind = 'fact' BEGIN {new} END;
CREATE TRIGGER fact_changed AFTER UPDATE ON records WHEN new.kind = 'fact' BEGIN {old} {new} END;
CREATE TRIGGER fact_removed AFTER DELETE ON records WHEN old.kind = 'fact' BEGIN {old} END;

-- The original abhimem's table, as notesgraph reads it with plain sqlite3.
CREATE TABLE graph_vectors (
    id INTEGER PRIMARY KEY REFERENCES records ON DELETE CASCADE, embedding TEXT NOT NULL
);
CREATE VIEW memories AS
    SELECT id, text, category, said_at / 1000 AS created_at, source, embedding
    FROM records LEFT JOIN graph_vectors USING (id) WHERE kind = 'fact' AND status = 'live';
"""

_ON_CHANGE = """
    INSERT INTO unpublished VALUES (coalesce({row}.project, '')) ON CONFLICT DO NOTHING;
    INSERT INTO tallies VALUES (coalesce({row}.project, ''), 0, 0, 0) ON CONFLICT DO NOTHING;
    UPDATE tallies SET
        live = live {sign} ({row}.status = 'live'),
        replaced = replaced {sign} ({row}.status = 'replaced'),
        unreviewed = unreviewed {sign} ({row}.status = 'live' AND NOT {row}.reviewed)
    WHERE project = coalesce({row}.project, '');
"""

_KEYWORD_INDEX = """
CREATE VIEW {kind}_text AS
    SELECT id, coalesce(spaced, text) AS body FROM records WHERE kind = '{kind}';
CREATE VIRTUAL TABLE {kind}_words USING fts5(
    body, content = {kind}_text, content_rowid = id,
    tokenize = 'porter unicode61 remove_diacritics 2'
);
CREATE TRIGGER {kind}_indexed AFTER INSERT ON records WHEN new.kind = '{kind}' BEGIN
    INSERT INTO {kind}_words (rowid, body) VALUES (new.id, coalesce(new.spaced, new.text));
END;
CREATE TRIGGER {kind}_unindexed AFTER DELETE ON records WHEN old.kind = '{kind}' BEGIN
    INSERT INTO {kind}_words ({kind}_words, rowid, body)
        VALUES ('delete', old.id, coalesce(old.spaced, old.text));
END;
CREATE TRIGGER {kind}_reindexed AFTER UPDATE OF text ON records WHEN new.kind = '{kind}' BEGIN
    INSERT INTO {kind}_words ({kind}_words, rowid, body)
        VALUES ('delete', old.id, coalesce(old.spaced, old.text));
    INSERT INTO {kind}_words (rowid, body) VALUES (new.id, coalesce(new.spaced, new.text));
END;
"""


def m001_create(connection: apsw.Connection) -> None:
    """Also adopts the original abhimem's one table. Its vectors had no task prefix, so they go."""
    original = connection.table_exists("main", "memories")
    if original:
        connection.execute("ALTER TABLE memories RENAME TO original")
    old, new = _ON_CHANGE.format(row="old", sign="-"), _ON_CHANGE.format(row="new", sign="+")
    connection.execute(_TABLES.format(old=old, new=new))
    for kind in ("fact", "message"):
        connection.execute(_KEYWORD_INDEX.format(kind=kind))
    if not original:
        return
    rows = connection.execute(
        "SELECT id, CAST(text AS BLOB), coalesce(category, 'general'), coalesce(source, 'manual'),"
        " CAST(created_at * 1000 AS INTEGER) FROM original"
    ).fetchall()
    for number, raw, category, source, at in rows:
        text = redact(raw.decode(errors="replace"))  # type: ignore[union-attr]
        connection.execute(
            "INSERT INTO records (id, key, kind, text, spaced, category, source, origin, said_at,"
            " affirmed_at) VALUES (?1, ?2, 'fact', ?3, nullif(?4, ?3), ?5, ?6, 'user', ?7, ?7)",
            (number, digest("original", number, at), text, searchable(text), category, source, at),
        )
    connection.execute("""
        INSERT INTO witnesses (key, fact, origin, said_at)
            SELECT key, id, origin, said_at FROM records;
        DELETE FROM sqlite_sequence WHERE name = 'records'
            AND EXISTS (SELECT 1 FROM sqlite_sequence WHERE name = 'original');
        UPDATE sqlite_sequence SET name = 'records' WHERE name = 'original';
        DROP TABLE original;
    """)


_FORMAT_8 = """
-- How likely the quote is to last. NULL: it was handed in, or is yet to be judged again.
ALTER TABLE witnesses ADD COLUMN confidence REAL;
CREATE INDEX witnesses_to_judge ON witnesses (fact)
    WHERE confidence IS NULL AND quote NOT NULL AND origin IN ('model', 'rules');

-- Facts spread between projects more freely in format 1. The worker takes them back.
INSERT INTO meta SELECT 'scopes_owed', 1 FROM tallies WHERE project = '' AND live + replaced > 0;

CREATE TABLE verdicts (
    key TEXT PRIMARY KEY,
    fact INTEGER NOT NULL REFERENCES records ON DELETE CASCADE,
    action TEXT NOT NULL,
    decider TEXT NOT NULL,
    was TEXT NOT NULL,  -- the fact's status before
    at INTEGER NOT NULL
);
CREATE INDEX verdicts_on_fact ON verdicts (fact, at);

ALTER TABLE tallies ADD COLUMN suggested INTEGER NOT NULL DEFAULT 0;
ALTER TABLE tallies ADD COLUMN dismissed INTEGER NOT NULL DEFAULT 0;
DROP TRIGGER fact_added;
DROP TRIGGER fact_changed;
DROP TRIGGER fact_removed;
CREATE TRIGGER fact_added AFTER INSERT ON records WHEN new.kind = 'fact' BEGIN {new} END;
CREATE TRIGGER fact_changed AFTER UPDATE ON records WHEN new.kind = 'fact' BEGIN {old} {new} END;
CREATE TRIGGER fact_removed AFTER DELETE ON records WHEN old.kind = 'fact' BEGIN {old} END;

ALTER TABLE records ADD COLUMN rule TEXT;  -- the name of the one that replaced a fact
ALTER TABLE records ADD COLUMN forbidden_commands TEXT;  -- by hand or by Claude, a line each
ALTER TABLE records ADD COLUMN forbidden_paths TEXT;
ALTER TABLE records ADD COLUMN guard_mode TEXT;
-- So that finding the next turn costs the same, however many wait.
CREATE INDEX to_learn_in_session ON records (session, said_at) WHERE learning > 1;
CREATE INDEX to_classify ON records (learning, said_at) WHERE learning > 1 AND ruled = 0;
CREATE INDEX to_retry ON records (id) WHERE attempts > 0;
-- An empty memory holds nothing that an older redaction let through.
INSERT INTO meta SELECT 'redacted', {redaction} WHERE NOT EXISTS (SELECT 1 FROM records);

ALTER TABLE records ADD COLUMN cwd TEXT;  -- a prompt's folder
ALTER TABLE records ADD COLUMN branch TEXT;  -- on which it was said; for a fact, an unmerged one
ALTER TABLE records ADD COLUMN package TEXT;  -- in which a fact was said, from the checkout's top
ALTER TABLE records ADD COLUMN folder TEXT;  -- to which it is limited. NULL: the whole project
-- A line for each file or script that a fact names: the name, a tab and where it was found.
ALTER TABLE records ADD COLUMN named_files TEXT;  -- NULL: not looked for yet
ALTER TABLE records ADD COLUMN missing TEXT;  -- those of the names that have gone, a line each
CREATE INDEX in_a_folder ON records (project) WHERE folder NOT NULL;
CREATE INDEX to_look_up ON records (id)
    WHERE kind = 'fact' AND status = 'live' AND project NOT NULL AND named_files IS NULL;
CREATE INDEX naming_files ON records (project) WHERE named_files != '';
CREATE INDEX naming_missing ON records (project) WHERE missing NOT NULL;

-- The words that ended a fact, or a change that will end it once its `branch` is merged.
CREATE TABLE endings (
    key TEXT PRIMARY KEY,
    fact INTEGER NOT NULL REFERENCES records ON DELETE CASCADE,
    successor INTEGER REFERENCES records ON DELETE CASCADE,
    rule TEXT NOT NULL,
    message TEXT,
    session TEXT,
    project TEXT,
    said_at INTEGER NOT NULL,
    quote TEXT,
    branch TEXT,
    tip TEXT,  -- the branch's own last commit,
    seen_at INTEGER  -- and when the branch was last seen
);
CREATE INDEX endings_of_fact ON endings (fact);
CREATE INDEX endings_by_successor ON endings (successor) WHERE successor NOT NULL;
CREATE INDEX endings_waiting ON endings (project) WHERE branch NOT NULL;

ALTER TABLE records ADD COLUMN author TEXT;  -- of a prompt: person, script or command
ALTER TABLE records ADD COLUMN failed INTEGER;  -- NULL until an action's result is read
CREATE INDEX actions_in_session ON records (session, said_at) WHERE kind = 'action';
-- With the role, by which ranking pairs each prompt with its answer.
DROP INDEX timeline;
CREATE INDEX timeline ON records (session, said_at, id, project, size, traits, role, kind)
    WHERE kind = 'message';

-- The projects whose handoff file is behind.
CREATE TABLE stale_handoffs (project TEXT PRIMARY KEY) WITHOUT ROWID;
INSERT INTO stale_handoffs SELECT DISTINCT project FROM folders;
CREATE TRIGGER work_added AFTER INSERT ON records WHEN new.kind != 'fact' BEGIN {new_work} END;
CREATE TRIGGER work_changed AFTER UPDATE OF text, project, status, author ON records
    BEGIN {old_work} {new_work} END;
CREATE TRIGGER work_removed AFTER DELETE ON records BEGIN {old_work} END;

-- When a fact came into use or went out of it without the person's doing.
CREATE TABLE news (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    fact INTEGER NOT NULL UNIQUE REFERENCES records ON DELETE CASCADE,
    at INTEGER NOT NULL
);

-- A `line` is the hash of one statement in an instruction file, such as CLAUDE.md.
-- Wherever such a line is loaded, it says all that the fact does.
CREATE TABLE stated (
    fact INTEGER NOT NULL REFERENCES records ON DELETE CASCADE,
    line TEXT NOT NULL,
    PRIMARY KEY (fact, line)
) WITHOUT ROWID;
-- In this project, a line or a note of auto memory may contradict the fact.
CREATE TABLE clashes (
    fact INTEGER NOT NULL REFERENCES records ON DELETE CASCADE,
    project TEXT NOT NULL,
    line TEXT NOT NULL,
    file TEXT NOT NULL,
    text TEXT NOT NULL,
    accepted INTEGER NOT NULL DEFAULT 0,  -- the person has seen both, and kept the fact
    PRIMARY KEY (fact, project, line)
);
CREATE TRIGGER fact_reworded AFTER UPDATE OF text ON records WHEN new.kind = 'fact' BEGIN
    DELETE FROM stated WHERE fact = new.id;
    DELETE FROM clashes WHERE fact = new.id;
END;

-- Each line that `share` wrote for a fact, so that no other is ever changed.
CREATE TABLE shares (
    fact INTEGER NOT NULL REFERENCES records ON DELETE CASCADE,
    project TEXT NOT NULL,
    line TEXT NOT NULL,
    top TEXT,  -- the checkout. NULL: it has left that one, though other clones may still have it
    PRIMARY KEY (fact, project, line)
);
"""

_ON_CHANGE_8 = """
    INSERT INTO unpublished VALUES (coalesce({row}.project, '')) ON CONFLICT DO NOTHING;
    INSERT INTO tallies VALUES (coalesce({row}.project, ''), 0, 0, 0, 0, 0) ON CONFLICT DO NOTHING;
    UPDATE tallies SET
        live = live {sign} ({row}.status = 'live'),
        replaced = replaced {sign} ({row}.status = 'replaced'),
        suggested = suggested {sign} ({row}.status = 'suggested'),
        dismissed = dismissed {sign} ({row}.status = 'dismissed'),
        unreviewed = unreviewed {sign} ({row}.status = 'live' AND NOT {row}.reviewed)
    WHERE project = coalesce({row}.project, '');
"""
_STALE_WORK = """INSERT INTO stale_handoffs SELECT {row}.project WHERE {row}.project NOT NULL
    ON CONFLICT DO NOTHING;"""


def m008_add_suggestions_actions_and_places(connection: apsw.Connection) -> None:
    # In place, as SQLite's manual has it under ALTER TABLE. Building the table anew would copy
    # the whole archive, and dropping the old one would cascade.
    connection.pragma("writable_schema", "ON")
    for was, more in (("'replaced'", "'suggested', 'dismissed'"), ("'message'", "'action'")):
        sql = "UPDATE sqlite_schema SET sql = replace(sql, ?, ?) WHERE name = 'records'"
        connection.execute(sql, (f"{was})", f"{was}, {more})"))
    connection.pragma("writable_schema", "RESET")
    old, new = _ON_CHANGE_8.format(row="old", sign="-"), _ON_CHANGE_8.format(row="new", sign="+")
    work = {f"{row}_work": _STALE_WORK.format(row=row) for row in ("old", "new")}
    connection.execute(_FORMAT_8.format(old=old, new=new, redaction=VERSION, **work))
    connection.execute(_KEYWORD_INDEX.format(kind="action"))


_OWED = """
-- Work that a change has made necessary. It is noted with the change, so that a crash loses none.
CREATE TABLE owed (
    job TEXT NOT NULL,
    project TEXT NOT NULL DEFAULT '',
    token NOT NULL DEFAULT 1,  -- changes whenever the job is owed anew
    PRIMARY KEY (job, project)
) WITHOUT ROWID;
INSERT INTO owed (job, project)
    SELECT 'briefing', project FROM unpublished UNION SELECT 'briefing', project FROM tallies
    UNION SELECT 'handoff', project FROM stale_handoffs;
CREATE TEMP TABLE renamed AS SELECT column1 AS was, column2 AS job FROM (VALUES
    ('scrub', 'scrub'), ('copy_owed', 'copy now'), ('copy_behind', 'copy'), ('note_behind', 'note'),
    ('graph_behind', 'graph'), ('folders_behind', 'folders'), ('scopes_owed', 'rescope'));
INSERT INTO owed SELECT job, '', value FROM meta JOIN renamed ON name = was WHERE value != 0;
DELETE FROM meta WHERE name IN (SELECT was FROM renamed);
DROP TABLE renamed;
DROP TABLE unpublished;
DROP TABLE stale_handoffs;
"""

_READERS = """
ALTER TABLE records ADD COLUMN worded_by TEXT;  -- the reader whose words a fact is in
ALTER TABLE records ADD COLUMN unread INTEGER;  -- by any reader. NULL: not for them
ALTER TABLE records ADD COLUMN lead INTEGER;  -- a prompt's sentence that just missed the shortlist
UPDATE records SET worded_by = iif(source = 'codex', 'Codex', 'Claude') WHERE origin = 'claude';
UPDATE records SET worded_by = (
    SELECT decider FROM verdicts WHERE fact = records.id AND action = 'reworded' ORDER BY at DESC
) WHERE NOT edited AND id IN (SELECT fact FROM verdicts WHERE action = 'reworded');
UPDATE records SET unread = 1
    WHERE role = 'user' AND coalesce(author, 'person') = 'person' AND learning != 1;
CREATE INDEX unread_prompts ON records (project, said_at, id, source, size) WHERE unread = 1;
CREATE INDEX leads ON records (project, said_at) WHERE lead NOT NULL;
CREATE INDEX overheard ON records (project, affirmed_at)
    WHERE kind = 'fact' AND origin IN ('model', 'rules') AND status IN ('live', 'suggested');
CREATE TRIGGER lead_changed AFTER UPDATE OF lead, unread, text, project ON records
    WHEN coalesce(old.lead, new.lead) NOT NULL BEGIN {old} {new} END;
CREATE TRIGGER lead_removed AFTER DELETE ON records WHEN old.lead NOT NULL BEGIN {old} END;

-- The bar for going live has risen, so the worker judges what was learned again.
ALTER TABLE witnesses ADD COLUMN to_judge INTEGER;
UPDATE witnesses SET to_judge = 1 WHERE quote NOT NULL AND origin IN ('model', 'rules');
DROP INDEX witnesses_to_judge;
CREATE INDEX witnesses_to_judge ON witnesses (fact) WHERE to_judge;
"""

_HISTORY = """
ALTER TABLE verdicts RENAME TO history;
ALTER TABLE history ADD COLUMN became TEXT;  -- the fact's status after
ALTER TABLE history ADD COLUMN words TEXT;  -- the key of the witness or ending behind it
ALTER TABLE history ADD COLUMN before TEXT;  -- JSON: what it takes to undo it. Never exported
ALTER TABLE history ADD COLUMN step TEXT;  -- shared by the changes of one action on the page
CREATE INDEX history_by_words ON history (words) WHERE words NOT NULL;
CREATE INDEX history_by_step ON history (step, at) WHERE step NOT NULL;
INSERT INTO history (key, fact, action, decider, was, became, at, before)
    SELECT 'news ' || key, fact, iif(status = 'live', 'learned', 'replaced'), 'abhimem',
        iif(status = 'live', '', 'live'), status,
        max(at, coalesce((SELECT max(at) + 1 FROM history WHERE fact = news.fact), 0)), '{}'
    FROM news JOIN records ON records.id = fact WHERE status IN ('live', 'replaced');
DROP TABLE news;

ALTER TABLE records ADD COLUMN guarded_by TEXT;  -- the reader that gave its guard's patterns
UPDATE records SET guarded_by = iif(source = 'codex', 'Codex', 'Claude')
    WHERE guard_mode IS NULL AND (forbidden_commands != '' OR forbidden_paths != '');
CREATE INDEX doubts ON endings (project) WHERE rule = 'in doubt';
-- What was learned from a chat with no folder used to hold everywhere.
INSERT OR IGNORE INTO owed (job) SELECT 'rescope' FROM witnesses
    WHERE project IS NULL AND quote NOT NULL LIMIT 1;
-- Guesses used to end facts. The worker brings those back.
INSERT INTO owed (job) SELECT 'revive'
    WHERE EXISTS (SELECT 1 FROM tallies WHERE replaced > 0) OR EXISTS (SELECT 1 FROM endings);
"""


def m009_add_readers_and_history(connection: apsw.Connection) -> None:
    triggers = "SELECT name, sql FROM sqlite_schema WHERE type = 'trigger'"
    for name, sql in connection.execute(triggers).fetchall():
        sql = str(sql).replace("unpublished VALUES (", "owed (job, project) VALUES ('briefing', ")
        sql = sql.replace("stale_handoffs SELECT ", "owed (job, project) SELECT 'handoff', ")
        connection.execute(f"DROP TRIGGER {name!s}; {sql}")
    connection.execute(_OWED)
    stale = """INSERT INTO owed (job, project) VALUES ('briefing', coalesce({}.project, ''))
        ON CONFLICT DO NOTHING;"""
    connection.execute(_READERS.format(old=stale.format("old"), new=stale.format("new")))
    connection.execute(_HISTORY)


_SYNCED = """
-- The version of each entry that this machine has sent or received: see sync/versions.py.
CREATE TABLE synced (
    name TEXT PRIMARY KEY, subject TEXT NOT NULL, file TEXT NOT NULL, versions TEXT NOT NULL
) WITHOUT ROWID;
CREATE INDEX synced_by_subject ON synced (subject);
CREATE INDEX synced_by_file ON synced (file);
"""
_TO_SYNC = """CREATE TRIGGER {table}_to_sync_on_{name} AFTER {event} ON {table}
    WHEN {condition} AND EXISTS (SELECT 1 FROM meta WHERE name = 'machine') BEGIN {notes} END"""
_OWE_SYNC = """INSERT INTO owed (job, project)
    SELECT '{job}', subject FROM (SELECT {subject} AS subject) WHERE subject NOT NULL
    ON CONFLICT DO NOTHING;"""
_SYNCED_COLUMNS = """text, category, expires_at, edited, origin, worded_by, status, replaced_by,
    rule, project, folder, package, branch, moved, pinned, forbidden_commands, forbidden_paths,
    guard_mode, guarded_by, reviewed, affirmed_at, slot, failed"""


def m010_add_sync(connection: apsw.Connection) -> None:
    """Once a memory has synced, each change notes its fact or its session."""
    connection.execute(_SYNCED)
    subjects = {"records": "iif({0}.kind = 'fact', {0}.key, 'session ' || {0}.session)"}
    of_a_fact = ("witnesses", "endings", "links", "history", "shares", "clashes")
    subjects |= dict.fromkeys(of_a_fact, "(SELECT key FROM records WHERE id = {0}.fact)")
    events = {"insert": ["new"], "update": ["old", "new"], "delete": ["old"]}
    for (table, subject), (name, sides) in itertools.product(subjects.items(), events.items()):
        event = f"update OF {_SYNCED_COLUMNS}" if (table, name) == ("records", "update") else name
        notes = "".join(_OWE_SYNC.format(job="sync", subject=subject.format(one)) for one in sides)
        connection.execute(
            _TO_SYNC.format(table=table, name=name, event=event, condition=1, notes=notes)
        )
    notes = _OWE_SYNC.format(job="sync mark", subject="new.key")
    for name, more in (("insert", ""), ("update", " AND (new.at > old.at OR old.expired)")):
        condition = f"NOT new.expired{more}"
        connection.execute(
            _TO_SYNC.format(table="marks", name=name, event=name, condition=condition, notes=notes)
        )


# By the format that each gives. Those between 1 and 8 were never released.
MIGRATIONS: dict[int, Callable[[apsw.Connection], None]] = {
    1: m001_create,
    8: m008_add_suggestions_actions_and_places,
    9: m009_add_readers_and_history,
    10: m010_add_sync,
}
