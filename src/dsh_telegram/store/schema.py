"""The schema. Migration N takes a database from version N - 1 to N; a released one never changes."""

MIGRATIONS = [
    """
    CREATE TABLE conversations (
        id INTEGER PRIMARY KEY,
        chat_id INTEGER NOT NULL,
        thread_id INTEGER NOT NULL,
        job_id TEXT NOT NULL,
        session_id TEXT,
        model TEXT,
        UNIQUE (chat_id, thread_id, job_id)
    );
    CREATE TABLE sessions (
        id TEXT PRIMARY KEY,
        conversation_id INTEGER NOT NULL,
        title TEXT,
        used_at REAL NOT NULL,
        created INTEGER NOT NULL DEFAULT 0,
        open INTEGER NOT NULL DEFAULT 0,
        cursor INTEGER NOT NULL DEFAULT 0,
        background INTEGER NOT NULL DEFAULT 0
    );
    CREATE INDEX sessions_by_conversation ON sessions (conversation_id, used_at);
    CREATE TABLE moved_chats (old_id INTEGER PRIMARY KEY, new_id INTEGER NOT NULL);

    CREATE TABLE inbox (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        update_id INTEGER UNIQUE,
        received_at REAL NOT NULL,
        state TEXT NOT NULL,
        payload TEXT,
        conversation_id INTEGER,
        message_id INTEGER,
        run_id INTEGER,
        text_digest INTEGER
    );
    CREATE INDEX inbox_by_state ON inbox (state, conversation_id);
    CREATE INDEX inbox_by_message ON inbox (conversation_id, message_id);
    CREATE INDEX inbox_by_age ON inbox (received_at);

    CREATE TABLE outbox (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        chat_id INTEGER NOT NULL,
        stands_for INTEGER,
        created_at REAL NOT NULL,
        body TEXT NOT NULL,
        maybe_sent INTEGER NOT NULL DEFAULT 0,
        state TEXT NOT NULL DEFAULT 'pending',
        failure TEXT
    );
    CREATE INDEX outbox_in_order ON outbox (state, chat_id, coalesce(stands_for, id));

    CREATE TABLE cards (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        conversation_id INTEGER NOT NULL,
        created_at REAL NOT NULL,
        kind TEXT NOT NULL,
        data TEXT NOT NULL,
        open INTEGER NOT NULL DEFAULT 1
    );
    CREATE INDEX cards_by_age ON cards (created_at);
    CREATE TABLE buttons (
        key TEXT PRIMARY KEY,
        card_id INTEGER NOT NULL REFERENCES cards ON DELETE CASCADE,
        action TEXT NOT NULL,
        value TEXT NOT NULL
    );
    CREATE INDEX buttons_by_card ON buttons (card_id);
    CREATE TABLE card_messages (
        card_id INTEGER NOT NULL REFERENCES cards ON DELETE CASCADE,
        message_id INTEGER NOT NULL
    );
    CREATE INDEX card_messages_by_card ON card_messages (card_id);
    CREATE INDEX card_messages_by_message ON card_messages (message_id);

    CREATE TABLE jobs (
        id TEXT PRIMARY KEY,
        definition TEXT NOT NULL,
        state TEXT NOT NULL,
        checked_until REAL NOT NULL,
        outcome TEXT,
        outcome_at REAL
    );
    CREATE TABLE job_slots (
        job_id TEXT NOT NULL REFERENCES jobs ON DELETE CASCADE,
        slot REAL NOT NULL,
        PRIMARY KEY (job_id, slot)
    ) WITHOUT ROWID;
    """,
    """
    ALTER TABLE outbox ADD COLUMN thread_id INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE outbox ADD COLUMN lane TEXT NOT NULL DEFAULT '';
    ALTER TABLE outbox ADD COLUMN rank INTEGER NOT NULL DEFAULT 2;
    ALTER TABLE outbox ADD COLUMN kind TEXT NOT NULL DEFAULT 'message';
    ALTER TABLE outbox ADD COLUMN tries INTEGER NOT NULL DEFAULT 0;
    UPDATE outbox SET
        kind = json_extract(body, '$.kind'),
        thread_id = coalesce(json_extract(body, '$.thread_id'), 0),
        lane = coalesce(
            'card ' || json_extract(body, '$.card_id'),
            'text ' || coalesce(json_extract(body, '$.thread_id'), 0)
        );
    DELETE FROM outbox WHERE kind = 'menu';
    DROP INDEX outbox_in_order;
    CREATE INDEX outbox_by_lane ON outbox (state, chat_id, lane, coalesce(stands_for, id), id DESC);

    CREATE TABLE menus (chat_id INTEGER PRIMARY KEY, digest TEXT NOT NULL)
    """,
    """
    CREATE TABLE grants (holder TEXT NOT NULL, host TEXT NOT NULL, PRIMARY KEY (holder, host)) WITHOUT ROWID
    """,
    # Work has a list of files. A fetched one used to forget its attachment.
    """
    UPDATE inbox SET payload = json_set(
        payload,
        '$.images_checked', json(iif(json_extract(payload, '$.image_checked'), 'true', 'false')),
        '$.files', json_array(json_object(
            'attachment', json(coalesce(
                json_extract(payload, '$.attachment'),
                '{"kind": "document", "file_id": "", "name": "", "media_type": ""}'
            )),
            'note', coalesce(json_extract(payload, '$.note'), ''),
            'images', json(iif(
                json_extract(payload, '$.image') IS NULL,
                '[]',
                json_array(json_array(json_extract(payload, '$.image'), json_extract(payload, '$.image_type')))
            )),
            'failed', json(iif(json_extract(payload, '$.failed'), 'true', 'false'))
        ))
    )
    WHERE state IN ('held', 'waiting', 'running') AND json_valid(payload)
        AND (json_extract(payload, '$.attachment') IS NOT NULL OR json_extract(payload, '$.note') != '');
    UPDATE inbox SET payload = json_remove(
        payload, '$.attachment', '$.note', '$.image', '$.image_type', '$.image_checked', '$.failed'
    )
    WHERE state IN ('held', 'waiting', 'running') AND json_valid(payload)
    """,
    """
    CREATE TABLE spending (
        day INTEGER NOT NULL,
        conversation_id INTEGER NOT NULL,
        model TEXT NOT NULL,
        calls INTEGER NOT NULL,
        input INTEGER NOT NULL,
        cached INTEGER NOT NULL,
        output INTEGER NOT NULL,
        PRIMARY KEY (day, conversation_id, model)
    ) WITHOUT ROWID;
    CREATE TABLE ceilings (day INTEGER PRIMARY KEY, tokens INTEGER NOT NULL);
    ALTER TABLE sessions ADD COLUMN calls INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE sessions ADD COLUMN input INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE sessions ADD COLUMN cached INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE sessions ADD COLUMN output INTEGER NOT NULL DEFAULT 0
    """,
    """
    ALTER TABLE conversations ADD COLUMN project TEXT;
    ALTER TABLE sessions ADD COLUMN project TEXT;
    ALTER TABLE sessions ADD COLUMN last_exchange TEXT;
    ALTER TABLE sessions ADD COLUMN undid TEXT;
    ALTER TABLE sessions ADD COLUMN came_from TEXT;
    ALTER TABLE sessions ADD COLUMN superseded INTEGER NOT NULL DEFAULT 0;
    CREATE TABLE exchanges (id TEXT PRIMARY KEY, changed_at REAL NOT NULL, facts TEXT NOT NULL) WITHOUT ROWID
    """,
    # Sessions from before this format were stored with no word of a time limit, so they have none.
    """
    ALTER TABLE sessions ADD COLUMN may_prune INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE sessions ADD COLUMN notes_until INTEGER;
    ALTER TABLE sessions ADD COLUMN origin TEXT NOT NULL DEFAULT '';
    ALTER TABLE sessions ADD COLUMN desk TEXT NOT NULL DEFAULT '{}';
    ALTER TABLE jobs ADD COLUMN standing TEXT NOT NULL DEFAULT '{}';
    ALTER TABLE jobs ADD COLUMN result TEXT;
    ALTER TABLE jobs ADD COLUMN result_at REAL;
    UPDATE jobs SET (result, result_at) = (
        SELECT json_extract(data, '$'), created_at
        FROM cards JOIN conversations ON conversations.id = conversation_id
        WHERE job_id = jobs.id AND kind = 'result' ORDER BY cards.id DESC LIMIT 1
    );
    -- A one-off job used to end as its run began.
    UPDATE jobs SET state = 'active' WHERE json_extract(definition, '$.once_at') AND id IN (
        SELECT job_id FROM conversations JOIN inbox ON conversations.id = conversation_id
        WHERE inbox.state IN ('waiting', 'running')
    );
    CREATE TABLE notes (id INTEGER PRIMARY KEY AUTOINCREMENT, chat_id INTEGER NOT NULL, text TEXT NOT NULL);
    CREATE TABLE news (
        id INTEGER PRIMARY KEY,
        conversation_id INTEGER NOT NULL,
        label TEXT NOT NULL,
        at REAL NOT NULL,
        text TEXT NOT NULL,
        taken_by INTEGER
    );
    CREATE INDEX news_by_conversation ON news (conversation_id);
    CREATE TABLE languages (chat_id INTEGER PRIMARY KEY, code TEXT NOT NULL);
    CREATE TABLE closed_chats (chat_id INTEGER PRIMARY KEY);
    INSERT INTO closed_chats SELECT DISTINCT chat_id FROM outbox WHERE state = 'parked'
    """,
]
