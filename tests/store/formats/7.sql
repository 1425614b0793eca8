-- A database in format 7: all of format 6, and a note, a job's news and a plain reminder.
BEGIN TRANSACTION;
CREATE TABLE buttons (
        key TEXT PRIMARY KEY,
        card_id INTEGER NOT NULL REFERENCES cards ON DELETE CASCADE,
        action TEXT NOT NULL,
        value TEXT NOT NULL
    );
INSERT INTO "buttons" VALUES('Sqx3T1Cjw3J7585p',1,'pick_model','["deepseek-official", "deepseek-v4-pro", "off"]');
INSERT INTO "buttons" VALUES('h_zYMOGuJDIbVPn-',1,'pick_model','["deepseek-official", "deepseek-v4-pro", "low"]');
INSERT INTO "buttons" VALUES('Mk6nhIerBNCv8klA',1,'pick_model','["deepseek-official", "deepseek-v4-pro", "high"]');
INSERT INTO "buttons" VALUES('J0I345FIdrQWWLjj',1,'pick_model','["deepseek-official", "deepseek-v4-pro", "max"]');
CREATE TABLE card_messages (
        card_id INTEGER NOT NULL REFERENCES cards ON DELETE CASCADE,
        message_id INTEGER NOT NULL
    );
INSERT INTO "card_messages" VALUES(1,2);
INSERT INTO "card_messages" VALUES(2,4);
CREATE TABLE cards (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        conversation_id INTEGER NOT NULL,
        created_at REAL NOT NULL,
        kind TEXT NOT NULL,
        data TEXT NOT NULL,
        open INTEGER NOT NULL DEFAULT 1
    );
INSERT INTO "cards" VALUES(1,1,1798880886.10935,'menu','{"shown": ["Which model?", []], "about": null}',1);
INSERT INTO "cards" VALUES(2,1,1.79888088661658811567e+09,'ask','null',0);
CREATE TABLE ceilings (day INTEGER PRIMARY KEY, tokens INTEGER NOT NULL);
INSERT INTO "ceilings" VALUES(739989,9000);
CREATE TABLE closed_chats (chat_id INTEGER PRIMARY KEY);
CREATE TABLE conversations (
        id INTEGER PRIMARY KEY,
        chat_id INTEGER NOT NULL,
        thread_id INTEGER NOT NULL,
        job_id TEXT NOT NULL,
        session_id TEXT,
        model TEXT, project TEXT,
        UNIQUE (chat_id, thread_id, job_id)
    );
INSERT INTO "conversations" VALUES(1,1001,0,'',NULL,'["deepseek-official", "deepseek-v4-pro", null]',NULL);
INSERT INTO "conversations" VALUES(9,1001,7,'','session-stored',NULL,'/projects/shop');
CREATE TABLE exchanges (id TEXT PRIMARY KEY, changed_at REAL NOT NULL, facts TEXT NOT NULL) WITHOUT ROWID;
INSERT INTO "exchanges" VALUES('session-stored:4',10000000000.0,'{"session_id": "session-stored", "start": 4, "previous": null, "prompt_ids": [1], "message_ids": [1], "may_have_written": true, "reached_outside": false, "was_refused": false, "title": "hello", "sender_id": 1}');
CREATE TABLE grants (holder TEXT NOT NULL, host TEXT NOT NULL, PRIMARY KEY (holder, host)) WITHOUT ROWID;
INSERT INTO "grants" VALUES('always','example.org');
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
INSERT INTO "inbox" VALUES(1,100,1.79888088609440684314e+09,'done',NULL,1,1,NULL,1452249988);
INSERT INTO "inbox" VALUES(2,101,1.79888088611494398119e+09,'done',NULL,1,NULL,NULL,0);
INSERT INTO "inbox" VALUES(3,102,1.79888088616095352168e+09,'done',NULL,1,3,NULL,2568079693);
INSERT INTO "inbox" VALUES(4,103,1.79888088662412023543e+09,'done',NULL,1,NULL,NULL,0);
INSERT INTO "inbox" VALUES(5,104,1.79888088712521934512e+09,'waiting','{"kind": "new", "message_id": 5, "sender_id": 1001, "sent_at": 1798880887}',1,5,NULL,1303903523);
INSERT INTO "inbox" VALUES(6,105,1.79888088712527918818e+09,'waiting','{"kind": "prompt", "text": "a waiting prompt", "message_id": 6, "sender_id": 1001, "sent_at": 1798880887, "typed_units": 16, "waited": true}',1,6,NULL,729623618);
INSERT INTO "inbox" VALUES(7,106,1.79889340368907666204e+09,'waiting','{"kind": "skill", "message_id": 7, "sender_id": 1001, "sent_at": 1798880887, "name": "stauts", "nearest_command": "status"}',1,NULL,NULL,NULL);
INSERT INTO "inbox" VALUES(8,107,1798893404.0,'waiting','{"kind": "queue", "text": "a queued request", "files": [{"attachment": {"kind": "document", "file_id": "file9", "name": "kept.txt", "media_type": "text/plain", "unique_id": "u9"}, "is_quoted": false, "note": "[Attached file, saved at: kept.txt]", "images": [], "failed": false}], "message_id": 8, "sender_id": 1001, "sent_at": 1798880990, "waited": true}',1,8,NULL,NULL);
INSERT INTO "inbox" VALUES(9,108,1798893404.0,'waiting','{"kind": "model", "text": "flash", "message_id": 9, "sender_id": 1001, "sent_at": 1798880999}',1,9,NULL,NULL);
CREATE TABLE job_slots (
        job_id TEXT NOT NULL REFERENCES jobs ON DELETE CASCADE,
        slot REAL NOT NULL,
        PRIMARY KEY (job_id, slot)
    ) WITHOUT ROWID;
CREATE TABLE jobs (
        id TEXT PRIMARY KEY,
        definition TEXT NOT NULL,
        state TEXT NOT NULL,
        checked_until REAL NOT NULL,
        outcome TEXT,
        outcome_at REAL
    , standing TEXT NOT NULL DEFAULT '{}', result TEXT, result_at REAL);
INSERT INTO "jobs" VALUES('chat:dfb53156','{"id": "chat:dfb53156", "label": "Dentist", "prompt": "Remind the user of the dentist", "permission": "read-only", "chat_id": 1001, "thread_id": 0, "cron": null, "once_at": 1799395200.0, "from_chat": true}','active',1799038800.0,NULL,NULL,'{}',NULL,NULL);
INSERT INTO "jobs" VALUES('chat:0123456789ab','{"id": "chat:0123456789ab", "label": "Pills", "prompt": "Take the pills", "permission": "read-only", "chat_id": 1001, "thread_id": 0, "cron": "0 9 * * *", "once_at": null, "from_chat": true, "allowed_hosts": [], "project": null, "model": null, "is_reminder": true}','active',1798893404.0,'delivered',1798893404.0,'{"slot": 1798876800, "attempts": 0, "retry_at": null, "told": [], "failures": 0, "overlap_is_told": false, "card_id": 2, "detail": ""}',NULL,NULL);
CREATE TABLE menus (chat_id INTEGER PRIMARY KEY, digest TEXT NOT NULL);
INSERT INTO "menus" VALUES(1001,'0000000000000000000000000000000000000000000000000000000000000000');
CREATE TABLE moved_chats (old_id INTEGER PRIMARY KEY, new_id INTEGER NOT NULL);
CREATE TABLE news (
        id INTEGER PRIMARY KEY,
        conversation_id INTEGER NOT NULL,
        label TEXT NOT NULL,
        at REAL NOT NULL,
        text TEXT NOT NULL,
        taken_by INTEGER
    );
INSERT INTO "news" VALUES(1,9,'Digest',10000000000.0,'A stored result',NULL);
CREATE TABLE notes (id INTEGER PRIMARY KEY AUTOINCREMENT, chat_id INTEGER NOT NULL, text TEXT NOT NULL);
INSERT INTO "notes" VALUES(1,1001,'Prefers stored notes');
CREATE TABLE outbox (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        chat_id INTEGER NOT NULL,
        stands_for INTEGER,
        created_at REAL NOT NULL,
        body TEXT NOT NULL,
        maybe_sent INTEGER NOT NULL DEFAULT 0,
        state TEXT NOT NULL DEFAULT 'pending',
        failure TEXT
    , thread_id INTEGER NOT NULL DEFAULT 0, lane TEXT NOT NULL DEFAULT '', rank INTEGER NOT NULL DEFAULT 2, kind TEXT NOT NULL DEFAULT 'message', tries INTEGER NOT NULL DEFAULT 0);
INSERT INTO "outbox" VALUES(6,1001,NULL,1.79888088665873670584e+09,'{"kind": "message", "text": ["An undelivered answer", [["bold", 3, 14, ""]]]}',0,'pending',NULL,0,'text 0',2,'message',0);
INSERT INTO "outbox" VALUES(7,1001,NULL,1.7988934036898546219e+09,'{"kind": "message", "text": ["Set aside", []], "series": "unasked", "times": 2}',0,'aside','HTTP 504',0,'text 0',2,'message',0);
CREATE TABLE sessions (
        id TEXT PRIMARY KEY,
        conversation_id INTEGER NOT NULL,
        title TEXT,
        used_at REAL NOT NULL,
        created INTEGER NOT NULL DEFAULT 0,
        open INTEGER NOT NULL DEFAULT 0,
        cursor INTEGER NOT NULL DEFAULT 0,
        background INTEGER NOT NULL DEFAULT 0
    , calls INTEGER NOT NULL DEFAULT 0, input INTEGER NOT NULL DEFAULT 0, cached INTEGER NOT NULL DEFAULT 0, output INTEGER NOT NULL DEFAULT 0, project TEXT, last_exchange TEXT, undid TEXT, came_from TEXT, superseded INTEGER NOT NULL DEFAULT 0, may_prune INTEGER NOT NULL DEFAULT 0, notes_until INTEGER, origin TEXT NOT NULL DEFAULT '', desk TEXT NOT NULL DEFAULT '{}');
INSERT INTO "sessions" VALUES('session-stored',9,'About the shop',1798893404.0,1,0,30,0,0,0,0,0,'/projects/shop','session-stored:4',NULL,NULL,0,0,NULL,'','{"entered_at": 0, "permission": "", "is_handed_over": false, "untold": 1, "prompt": "Hi", "answer": "Hello"}');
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
INSERT INTO "spending" VALUES(739989,1,'deepseek-official/stored-model',3,1000,6000,500);
CREATE INDEX sessions_by_conversation ON sessions (conversation_id, used_at);
CREATE INDEX inbox_by_state ON inbox (state, conversation_id);
CREATE INDEX inbox_by_message ON inbox (conversation_id, message_id);
CREATE INDEX inbox_by_age ON inbox (received_at);
CREATE INDEX cards_by_age ON cards (created_at);
CREATE INDEX buttons_by_card ON buttons (card_id);
CREATE INDEX card_messages_by_card ON card_messages (card_id);
CREATE INDEX card_messages_by_message ON card_messages (message_id);
CREATE INDEX outbox_by_lane ON outbox (state, chat_id, lane, coalesce(stands_for, id), id DESC);
CREATE INDEX news_by_conversation ON news (conversation_id);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('outbox',7);
INSERT INTO "sqlite_sequence" VALUES('inbox',9);
INSERT INTO "sqlite_sequence" VALUES('cards',2);
INSERT INTO "sqlite_sequence" VALUES('notes',1);
CREATE TABLE languages (chat_id INTEGER PRIMARY KEY, code TEXT NOT NULL);
INSERT INTO "languages" VALUES(1002,'ru');
COMMIT;
PRAGMA user_version = 7;
