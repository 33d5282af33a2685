-- What PostGraphile needs to serve tasktrail's tables. It adds no index and removes none.
COMMENT ON TABLE task IS E'@unique org,id\n@foreignKey (org, batch_id) references batch (org, id)|@fieldName batch|@foreignConnectionFieldName tasks\n@foreignKey (number, org) references task_search (number, org)|@fieldName search';
COMMENT ON TABLE batch IS '@unique org,id';

-- The columns that tasktrail's writer fills.
CREATE SEQUENCE task_number START 1200000000000;
ALTER TABLE task
    ALTER number SET DEFAULT nextval('task_number'),
    ALTER feed SET DEFAULT currval('task_number'),
    ALTER id SET DEFAULT 'task_' || left(md5(gen_random_uuid()::text), 24),
    ALTER status SET DEFAULT 'PENDING',
    ALTER created_at SET DEFAULT extract(epoch FROM now()) * 1000000,
    ALTER updated_at SET DEFAULT extract(epoch FROM now()) * 1000000,
    ALTER is_heartbeat SET DEFAULT false,
    ALTER version SET DEFAULT 1,
    ALTER tags SET DEFAULT '[]',
    ALTER history SET DEFAULT '[]';

-- A new task must be searchable on both sides. The peer keeps no rollups, history or feed.
CREATE FUNCTION index_task() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO task_search (number, org, is_long, body)
        VALUES (NEW.number, NEW.org, false, lower(NEW.id) || 'A' || lower(NEW.text));
    RETURN NULL;
END $$;
CREATE TRIGGER index_task AFTER INSERT ON task FOR EACH ROW EXECUTE FUNCTION index_task();
