SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
CREATE EXTENSION IF NOT EXISTS pg_trgm WITH SCHEMA public;
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE public.access_key (
    id text NOT NULL COLLATE pg_catalog."C",
    digest text NOT NULL COLLATE pg_catalog."C",
    signing_secret text NOT NULL COLLATE pg_catalog."C",
    can_write boolean NOT NULL,
    created_at bigint NOT NULL,
    revoked_at bigint
);
CREATE TABLE public.batch (
    number bigint NOT NULL,
    org bigint NOT NULL,
    feed bigint NOT NULL,
    created_at bigint NOT NULL,
    updated_at bigint NOT NULL,
    finished_at bigint,
    deadline bigint,
    spread bigint GENERATED ALWAYS AS (
CASE
    WHEN ((abs((updated_at - created_at)) + COALESCE(abs((updated_at - finished_at)), (0)::bigint)) <= 268435456) THEN NULL::bigint
    WHEN ((abs((updated_at - created_at)) + COALESCE(abs((updated_at - finished_at)), (0)::bigint)) <= '4294967296'::bigint) THEN '4294967296'::bigint
    WHEN ((abs((updated_at - created_at)) + COALESCE(abs((updated_at - finished_at)), (0)::bigint)) <= '68719476736'::bigint) THEN '68719476736'::bigint
    WHEN ((abs((updated_at - created_at)) + COALESCE(abs((updated_at - finished_at)), (0)::bigint)) <= '1099511627776'::bigint) THEN '1099511627776'::bigint
    WHEN ((abs((updated_at - created_at)) + COALESCE(abs((updated_at - finished_at)), (0)::bigint)) <= '17592186044416'::bigint) THEN '17592186044416'::bigint
    ELSE '1152921504606846976'::bigint
END) STORED,
    id text NOT NULL COLLATE pg_catalog."C",
    status text NOT NULL COLLATE pg_catalog."C",
    external_id text COLLATE pg_catalog."C",
    user_id text COLLATE pg_catalog."C",
    name text COLLATE pg_catalog."C",
    total bigint NOT NULL,
    pending bigint NOT NULL,
    processing bigint NOT NULL,
    completed bigint NOT NULL,
    failed bigint NOT NULL,
    cancelled bigint NOT NULL,
    credits text COLLATE pg_catalog."C",
    credited bigint NOT NULL,
    output_url text COLLATE pg_catalog."C",
    search text NOT NULL,
    origin text COLLATE pg_catalog."C",
    create_hash text COLLATE pg_catalog."C",
    callback_url text COLLATE pg_catalog."C",
    callback_receiver text COLLATE pg_catalog."C",
    callback_status text COLLATE pg_catalog."C",
    callback_attempts bigint,
    callback_error text COLLATE pg_catalog."C",
    callback_delivered_at bigint,
    failure_reason text,
    metadata text,
    CONSTRAINT batch_check CHECK (((finished_at IS NOT NULL) = (status = ANY (ARRAY['COMPLETED'::text, 'FAILED'::text, 'TIMED_OUT'::text, 'CANCELLED'::text])))),
    CONSTRAINT batch_check1 CHECK ((total = ((((pending + processing) + completed) + failed) + cancelled)))
);
CREATE TABLE public.key_grant (
    number bigint NOT NULL,
    key_id text NOT NULL COLLATE pg_catalog."C",
    org bigint NOT NULL
);
ALTER TABLE public.key_grant ALTER COLUMN number ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.key_grant_number_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.organization (
    number bigint NOT NULL,
    name text NOT NULL COLLATE pg_catalog."C",
    max_running_batches bigint,
    keep_days bigint,
    webhook_secret text NOT NULL COLLATE pg_catalog."C",
    inserted bigint NOT NULL,
    feed bigint NOT NULL,
    stamp bigint NOT NULL,
    feed_epoch bigint NOT NULL,
    feed_pruned bigint NOT NULL
)
WITH (fillfactor='60');
ALTER TABLE public.organization ALTER COLUMN number ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.organization_number_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.outbox (
    number bigint NOT NULL,
    org bigint NOT NULL,
    finished_at bigint NOT NULL,
    due_at bigint NOT NULL,
    callback_attempts bigint NOT NULL,
    id text NOT NULL COLLATE pg_catalog."C",
    is_batch boolean NOT NULL,
    status text NOT NULL COLLATE pg_catalog."C",
    callback_url text NOT NULL COLLATE pg_catalog."C",
    callback_receiver text NOT NULL COLLATE pg_catalog."C"
);
CREATE TABLE public.rollup (
    org bigint NOT NULL,
    span bigint NOT NULL,
    created_at bigint NOT NULL,
    tasks bigint NOT NULL,
    credited bigint NOT NULL,
    credit_units bigint NOT NULL,
    credit_millionths bigint NOT NULL,
    timed bigint NOT NULL,
    timed_seconds bigint NOT NULL,
    timed_micros bigint NOT NULL,
    is_detailed boolean NOT NULL,
    is_heartbeat boolean NOT NULL,
    status text NOT NULL COLLATE pg_catalog."C",
    type text COLLATE pg_catalog."C",
    source text COLLATE pg_catalog."C",
    id text NOT NULL COLLATE pg_catalog."C"
)
WITH (fillfactor='60');
CREATE TABLE public.task (
    number bigint NOT NULL,
    org bigint NOT NULL,
    feed bigint NOT NULL,
    created_at bigint NOT NULL,
    updated_at bigint NOT NULL,
    finished_at bigint,
    deadline bigint,
    spread bigint GENERATED ALWAYS AS (
CASE
    WHEN ((abs((updated_at - created_at)) + COALESCE(abs((updated_at - finished_at)), (0)::bigint)) <= 268435456) THEN NULL::bigint
    WHEN ((abs((updated_at - created_at)) + COALESCE(abs((updated_at - finished_at)), (0)::bigint)) <= '4294967296'::bigint) THEN '4294967296'::bigint
    WHEN ((abs((updated_at - created_at)) + COALESCE(abs((updated_at - finished_at)), (0)::bigint)) <= '68719476736'::bigint) THEN '68719476736'::bigint
    WHEN ((abs((updated_at - created_at)) + COALESCE(abs((updated_at - finished_at)), (0)::bigint)) <= '1099511627776'::bigint) THEN '1099511627776'::bigint
    WHEN ((abs((updated_at - created_at)) + COALESCE(abs((updated_at - finished_at)), (0)::bigint)) <= '17592186044416'::bigint) THEN '17592186044416'::bigint
    ELSE '1152921504606846976'::bigint
END) STORED,
    id text NOT NULL COLLATE pg_catalog."C",
    status text NOT NULL COLLATE pg_catalog."C",
    external_id text COLLATE pg_catalog."C",
    user_id text COLLATE pg_catalog."C",
    is_heartbeat boolean NOT NULL,
    version bigint NOT NULL,
    started_at bigint,
    progress double precision,
    credits bigint,
    stage text COLLATE pg_catalog."C",
    type text COLLATE pg_catalog."C",
    source text COLLATE pg_catalog."C",
    error_code text COLLATE pg_catalog."C",
    trace_id text COLLATE pg_catalog."C",
    application_id text COLLATE pg_catalog."C",
    agent_id text COLLATE pg_catalog."C",
    schedule_id text COLLATE pg_catalog."C",
    batch_id text COLLATE pg_catalog."C",
    request_id text COLLATE pg_catalog."C",
    parent_id text COLLATE pg_catalog."C",
    key text COLLATE pg_catalog."C",
    result_url text COLLATE pg_catalog."C",
    preview text COLLATE pg_catalog."C",
    tags text NOT NULL COLLATE pg_catalog."C",
    history text NOT NULL COLLATE pg_catalog."C",
    origin text COLLATE pg_catalog."C",
    create_hash text COLLATE pg_catalog."C",
    callback_url text COLLATE pg_catalog."C",
    callback_receiver text COLLATE pg_catalog."C",
    callback_status text COLLATE pg_catalog."C",
    callback_attempts bigint,
    callback_error text COLLATE pg_catalog."C",
    callback_delivered_at bigint,
    failure_reason text,
    metadata text,
    text text,
    input text,
    output text,
    CONSTRAINT task_check CHECK (((finished_at IS NOT NULL) = (status = ANY (ARRAY['COMPLETED'::text, 'FAILED'::text, 'TIMED_OUT'::text, 'CANCELLED'::text]))))
);
CREATE TABLE public.task_search (
    number bigint NOT NULL,
    is_long boolean NOT NULL,
    body text NOT NULL
);
CREATE TABLE public.task_tag (
    id bigint NOT NULL,
    org bigint NOT NULL,
    number bigint NOT NULL,
    created_at bigint NOT NULL,
    updated_at bigint NOT NULL,
    tag text NOT NULL COLLATE pg_catalog."C"
);
ALTER TABLE public.task_tag ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.task_tag_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.tombstone (
    number bigint NOT NULL,
    org bigint NOT NULL,
    feed bigint NOT NULL,
    deleted_at bigint NOT NULL,
    id text NOT NULL COLLATE pg_catalog."C",
    is_batch boolean NOT NULL,
    is_heartbeat boolean NOT NULL,
    user_id text COLLATE pg_catalog."C",
    application_id text COLLATE pg_catalog."C",
    type text COLLATE pg_catalog."C",
    batch_id text COLLATE pg_catalog."C",
    parent_id text COLLATE pg_catalog."C"
);
CREATE TABLE public.tortoise_migrations (
    id integer NOT NULL,
    app character varying(255) NOT NULL,
    name character varying(255) NOT NULL,
    applied_at timestamp with time zone NOT NULL
);
CREATE SEQUENCE public.tortoise_migrations_id_seq
    AS integer
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.tortoise_migrations_id_seq OWNED BY public.tortoise_migrations.id;
ALTER TABLE ONLY public.tortoise_migrations ALTER COLUMN id SET DEFAULT nextval('public.tortoise_migrations_id_seq'::regclass);
INSERT INTO public.access_key VALUES ('8017dea00a7e', 'becc0138ae8296a34cf46897bb36cc36e70bcd143317773e0c0fc9bc265d72d0', '5c5b256fbd4660504a06d3d3d683ceb98d767f19b483c8b2a52c47ee684ef7e8', true, 1772442000123456, NULL);
INSERT INTO public.batch VALUES (1099511627782, 1, 9, 1772442007123456, 1772442007123456, NULL, NULL, DEFAULT, 'batch', 'PENDING', NULL, NULL, 'İzmir', 0, 0, 0, 0, 0, 0, NULL, 0, NULL, 'batchAi̇zmir', NULL, '743b2e43d8ef6dd17b63c2c23df0003f', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO public.key_grant OVERRIDING SYSTEM VALUE VALUES (1, '8017dea00a7e', 1);
INSERT INTO public.organization OVERRIDING SYSTEM VALUE VALUES (1, 'acme', NULL, NULL, 'whsec_m/DXnLyD3Cz2WRZivXQvo0VNkJGst6LHC/BxrqAOASM=', 11, 18, 1807002015123456, 1677747323700350242, 16);
INSERT INTO public.rollup VALUES (1, 3600000000, 1772442000000000, 1, 0, 0, 0, 1, -1, 376544, false, false, 'FAILED', NULL, NULL, '1:1:492345:00d31389353124a516c46938a0');
INSERT INTO public.rollup VALUES (1, 3600000000, 1772442000000000, 1, 0, 0, 0, 1, -1, 376544, true, false, 'FAILED', NULL, '', '1:1:492345:1022add7335790be0eefd73f05');
INSERT INTO public.rollup VALUES (1, 86400000000, 1772409600000000, 3, 0, 0, 0, 3, -1772441997, 876544, false, false, 'COMPLETED', NULL, NULL, '1:24:492336:0038ffe471ad2bbd49cbfe9977');
INSERT INTO public.rollup VALUES (1, 3600000000, 1772442000000000, 2, 0, 0, 0, 2, -1772442000, 876544, true, false, 'COMPLETED', 'video', NULL, '1:1:492345:1044ebeac5b4159fce04d89f4b');
INSERT INTO public.rollup VALUES (1, 86400000000, 1772409600000000, 2, 0, 0, 0, 2, -1772442000, 876544, true, false, 'COMPLETED', 'video', NULL, '1:24:492336:1044ebeac5b4159fce04d89f4b');
INSERT INTO public.rollup VALUES (1, 0, 0, 2, 0, 0, 0, 2, -1772442000, 876544, true, false, 'COMPLETED', 'video', NULL, '1:0:0:1044ebeac5b4159fce04d89f4b');
INSERT INTO public.rollup VALUES (1, 86400000000, 1772409600000000, 1, 0, 0, 0, 1, -1, 376544, false, false, 'FAILED', NULL, NULL, '1:24:492336:00d31389353124a516c46938a0');
INSERT INTO public.rollup VALUES (1, 86400000000, 1772409600000000, 1, 0, 0, 0, 1, -1, 376544, true, false, 'FAILED', NULL, '', '1:24:492336:1022add7335790be0eefd73f05');
INSERT INTO public.rollup VALUES (1, 0, 0, 1, 0, 0, 0, 1, -1, 376544, false, false, 'FAILED', NULL, NULL, '1:0:0:00d31389353124a516c46938a0');
INSERT INTO public.rollup VALUES (1, 0, 0, 1, 0, 0, 0, 1, -1, 376544, true, false, 'FAILED', NULL, '', '1:0:0:1022add7335790be0eefd73f05');
INSERT INTO public.rollup VALUES (1, 3600000000, 4070908800000000, 1, 0, 0, 0, 0, 0, 0, false, false, 'PENDING', NULL, NULL, '1:1:1130808:0012bc8f664fd6426399c0a472');
INSERT INTO public.rollup VALUES (1, 3600000000, 1772442000000000, 3, 0, 0, 0, 3, -1772441997, 876544, false, false, 'COMPLETED', NULL, NULL, '1:1:492345:0038ffe471ad2bbd49cbfe9977');
INSERT INTO public.rollup VALUES (1, 0, 0, 3, 0, 0, 0, 3, -1772441997, 876544, false, false, 'COMPLETED', NULL, NULL, '1:0:0:0038ffe471ad2bbd49cbfe9977');
INSERT INTO public.rollup VALUES (1, 3600000000, 4070908800000000, 1, 0, 0, 0, 0, 0, 0, true, false, 'PENDING', NULL, NULL, '1:1:1130808:1012bc8f664fd6426399c0a472');
INSERT INTO public.rollup VALUES (1, 86400000000, 4070908800000000, 1, 0, 0, 0, 0, 0, 0, false, false, 'PENDING', NULL, NULL, '1:24:1130808:0012bc8f664fd6426399c0a472');
INSERT INTO public.rollup VALUES (1, 86400000000, 4070908800000000, 1, 0, 0, 0, 0, 0, 0, true, false, 'PENDING', NULL, NULL, '1:24:1130808:1012bc8f664fd6426399c0a472');
INSERT INTO public.rollup VALUES (1, 86400000000, 1772409600000000, 3, 0, 0, 0, 0, 0, 0, false, false, 'PENDING', NULL, NULL, '1:24:492336:0012bc8f664fd6426399c0a472');
INSERT INTO public.rollup VALUES (1, 86400000000, 1772409600000000, 3, 0, 0, 0, 0, 0, 0, true, false, 'PENDING', NULL, NULL, '1:24:492336:1012bc8f664fd6426399c0a472');
INSERT INTO public.rollup VALUES (1, 3600000000, 1772442000000000, 3, 0, 0, 0, 0, 0, 0, false, false, 'PENDING', NULL, NULL, '1:1:492345:0012bc8f664fd6426399c0a472');
INSERT INTO public.rollup VALUES (1, 3600000000, 1807002000000000, 1, 0, 0, 0, 0, 0, 0, false, false, 'PENDING', NULL, NULL, '1:1:501945:0012bc8f664fd6426399c0a472');
INSERT INTO public.rollup VALUES (1, 3600000000, 1807002000000000, 1, 0, 0, 0, 0, 0, 0, true, false, 'PENDING', NULL, NULL, '1:1:501945:1012bc8f664fd6426399c0a472');
INSERT INTO public.rollup VALUES (1, 86400000000, 1806969600000000, 1, 0, 0, 0, 0, 0, 0, false, false, 'PENDING', NULL, NULL, '1:24:501936:0012bc8f664fd6426399c0a472');
INSERT INTO public.rollup VALUES (1, 86400000000, 1806969600000000, 1, 0, 0, 0, 0, 0, 0, true, false, 'PENDING', NULL, NULL, '1:24:501936:1012bc8f664fd6426399c0a472');
INSERT INTO public.rollup VALUES (1, 0, 0, 5, 0, 0, 0, 0, 0, 0, false, false, 'PENDING', NULL, NULL, '1:0:0:0012bc8f664fd6426399c0a472');
INSERT INTO public.rollup VALUES (1, 0, 0, 5, 0, 0, 0, 0, 0, 0, true, false, 'PENDING', NULL, NULL, '1:0:0:1012bc8f664fd6426399c0a472');
INSERT INTO public.rollup VALUES (1, 3600000000, 1772442000000000, 3, 0, 0, 0, 0, 0, 0, true, false, 'PENDING', NULL, NULL, '1:1:492345:1012bc8f664fd6426399c0a472');
INSERT INTO public.rollup VALUES (1, 3600000000, 1772442000000000, 1, 0, 0, 0, 1, 3, 0, true, false, 'COMPLETED', NULL, NULL, '1:1:492345:1038ffe471ad2bbd49cbfe9977');
INSERT INTO public.rollup VALUES (1, 86400000000, 1772409600000000, 1, 0, 0, 0, 1, 3, 0, true, false, 'COMPLETED', NULL, NULL, '1:24:492336:1038ffe471ad2bbd49cbfe9977');
INSERT INTO public.rollup VALUES (1, 0, 0, 1, 0, 0, 0, 1, 3, 0, true, false, 'COMPLETED', NULL, NULL, '1:0:0:1038ffe471ad2bbd49cbfe9977');
INSERT INTO public.task VALUES (1099511627777, 1, 4, 1772442001123456, 1772442002123456, 0, NULL, DEFAULT, 'negative', 'COMPLETED', NULL, NULL, false, 2, 1772442001123456, NULL, NULL, NULL, 'video', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '[]', '[["PROCESSING",null,1772442001123456]]', NULL, '5f9ce1a507b70a95f87d00f6934db55c', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO public.task VALUES (1099511627778, 1, 5, 1772442001123456, 1772442003123456, 1772442003123456, NULL, DEFAULT, 'sound', 'COMPLETED', NULL, NULL, false, 2, 1772442001123456, NULL, NULL, NULL, 'video', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '[]', '[["PROCESSING",null,1772442001123456]]', NULL, 'e10a34995b3f3f8be9c78daaab3ae64a', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO public.task VALUES (1099511627779, 1, 6, 1772442001123456, 1772442004123456, 1772442000500000, NULL, DEFAULT, 'untyped', 'FAILED', NULL, NULL, false, 2, 1772442001123456, NULL, NULL, NULL, NULL, '', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '[]', '[["PROCESSING",null,1772442001123456]]', NULL, 'd9c2e5587096ae936c856998fabeeee9', NULL, NULL, NULL, NULL, NULL, NULL, 'éééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééé', NULL, NULL, NULL, NULL);
INSERT INTO public.task VALUES (1099511627780, 1, 7, 4070908800000000, 1772442005123456, NULL, NULL, DEFAULT, 'future', 'PENDING', NULL, NULL, false, 1, 253402300799000000, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '[]', '[["PENDING",null,4070908800000000]]', NULL, 'b07157337756a5cd82ad5b8f0f09ba89', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO public.task VALUES (1099511627781, 1, 8, 1772442006123456, 1772442006123456, NULL, NULL, DEFAULT, 'folded', 'PENDING', NULL, NULL, false, 1, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'İzmir Işık Café', '[
"\u0001",
"\u0001\u0001",
"\u0001\"k\":\"v\""]', '[["PENDING",null,1772442006123456]]', NULL, '977814cc33d293ec403a007d9b4b1268', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'İzmir Işık Café', NULL, NULL);
INSERT INTO public.task VALUES (1099511627783, 1, 13, 1772442008123456, 1772442011123456, 1772442011123456, NULL, DEFAULT, 'retried', 'COMPLETED', NULL, NULL, false, 4, 1772442008123456, NULL, NULL, NULL, NULL, NULL, 'BUSY', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '[]', '[["PROCESSING",null,1772442008123456],["PENDING",null,1772442009123456],["PROCESSING",null,1772442010123456]]', NULL, '120aa5523543bb65942c41d3e9a5f63f', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO public.task VALUES (1099511627785, 1, 15, 1772442012123456, 1772442012123456, NULL, NULL, DEFAULT, 'child', 'PENDING', NULL, NULL, false, 1, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'parent', NULL, NULL, NULL, '[]', '[["PENDING",null,1772442012123456]]', NULL, 'fea186e99017f1d2cc71b9ea4fd6631a', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO public.task VALUES (1099511627786, 1, 17, 1772442014123456, 1772442014123456, NULL, NULL, DEFAULT, 'parent', 'PENDING', NULL, NULL, false, 1, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'child', NULL, NULL, NULL, '[]', '[["PENDING",null,1772442014123456]]', NULL, '3a89538943a0adf186fc90371ecc525f', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO public.task VALUES (1099511627787, 1, 18, 1807002015123456, 1807002015123456, NULL, NULL, DEFAULT, 'ahead', 'PENDING', NULL, NULL, false, 1, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '[]', '[["PENDING",null,1807002015123456]]', NULL, 'ed569b18ea6f8255bdde45fdcb65fa1a', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO public.task_search VALUES (1099511627777, false, 'negativeA');
INSERT INTO public.task_search VALUES (1099511627778, false, 'soundA');
INSERT INTO public.task_search VALUES (1099511627779, false, 'untypedA');
INSERT INTO public.task_search VALUES (1099511627780, false, 'futureA');
INSERT INTO public.task_search VALUES (1099511627781, false, 'foldedAi̇zmir işık café');
INSERT INTO public.task_search VALUES (1099511627783, false, 'retriedA');
INSERT INTO public.task_search VALUES (1099511627785, false, 'childA');
INSERT INTO public.task_search VALUES (1099511627786, false, 'parentA');
INSERT INTO public.task_search VALUES (1099511627787, false, 'aheadA');
INSERT INTO public.task_tag OVERRIDING SYSTEM VALUE VALUES (1, 1, 1099511627781, 1772442006123456, 1772442006123456, '');
INSERT INTO public.task_tag OVERRIDING SYSTEM VALUE VALUES (2, 1, 1099511627781, 1772442006123456, 1772442006123456, '');
INSERT INTO public.task_tag OVERRIDING SYSTEM VALUE VALUES (3, 1, 1099511627781, 1772442006123456, 1772442006123456, '"k":"v"');
INSERT INTO public.tortoise_migrations VALUES (1, 'tasktrail', '0001_initial', '2027-01-02 16:40:23.194016+00');
SELECT pg_catalog.setval('public.key_grant_number_seq', 1, true);
SELECT pg_catalog.setval('public.organization_number_seq', 1, true);
SELECT pg_catalog.setval('public.task_tag_id_seq', 3, true);
SELECT pg_catalog.setval('public.tortoise_migrations_id_seq', 1, true);
ALTER TABLE ONLY public.access_key
    ADD CONSTRAINT access_key_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.batch
    ADD CONSTRAINT batch_pkey PRIMARY KEY (number);
ALTER TABLE ONLY public.key_grant
    ADD CONSTRAINT key_grant_key_id_org_key UNIQUE (key_id, org);
ALTER TABLE ONLY public.key_grant
    ADD CONSTRAINT key_grant_pkey PRIMARY KEY (number);
ALTER TABLE ONLY public.organization
    ADD CONSTRAINT organization_name_key UNIQUE (name);
ALTER TABLE ONLY public.organization
    ADD CONSTRAINT organization_pkey PRIMARY KEY (number);
ALTER TABLE ONLY public.outbox
    ADD CONSTRAINT outbox_pkey PRIMARY KEY (number);
ALTER TABLE ONLY public.rollup
    ADD CONSTRAINT rollup_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.task
    ADD CONSTRAINT task_pkey PRIMARY KEY (number);
ALTER TABLE ONLY public.task_search
    ADD CONSTRAINT task_search_pkey PRIMARY KEY (number);
ALTER TABLE ONLY public.task_tag
    ADD CONSTRAINT task_tag_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.tombstone
    ADD CONSTRAINT tombstone_pkey PRIMARY KEY (number);
ALTER TABLE ONLY public.tortoise_migrations
    ADD CONSTRAINT tortoise_migrations_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.tortoise_migrations
    ADD CONSTRAINT uid_tortoise_mi_app_3803a5 UNIQUE (app, name);
CREATE INDEX batch__created ON public.batch USING btree (org, created_at, number);
CREATE INDEX batch__deadline ON public.batch USING btree (deadline, org) WHERE ((deadline IS NOT NULL) AND (finished_at IS NULL));
CREATE INDEX batch__external_id ON public.batch USING btree (org, external_id) WHERE (external_id IS NOT NULL);
CREATE INDEX batch__feed ON public.batch USING btree (org, feed);
CREATE INDEX batch__finished ON public.batch USING btree (org, finished_at) WHERE (finished_at IS NOT NULL);
CREATE UNIQUE INDEX batch__id ON public.batch USING btree (org, id);
CREATE INDEX batch__running ON public.batch USING btree (org) WHERE ((finished_at IS NULL) AND (origin IS NULL));
CREATE INDEX batch__spread_created ON public.batch USING btree (org, spread, created_at, number) WHERE (spread IS NOT NULL);
CREATE INDEX batch__spread_updated ON public.batch USING btree (org, spread, updated_at, number) WHERE (spread IS NOT NULL);
CREATE INDEX batch__status_created ON public.batch USING btree (org, status, created_at, number);
CREATE INDEX batch__status_updated ON public.batch USING btree (org, status, updated_at, number);
CREATE INDEX batch__updated ON public.batch USING btree (org, updated_at, number);
CREATE INDEX batch__user_id_created ON public.batch USING btree (org, user_id, created_at, number) WHERE (user_id IS NOT NULL);
CREATE INDEX batch__user_id_updated ON public.batch USING btree (org, user_id, updated_at, number) WHERE (user_id IS NOT NULL);
CREATE INDEX outbox__due ON public.outbox USING btree (callback_receiver, due_at);
CREATE INDEX rollup__period ON public.rollup USING btree (org, is_detailed, span, created_at);
CREATE INDEX task__agent_id_created ON public.task USING btree (org, agent_id, created_at, number) WHERE (agent_id IS NOT NULL);
CREATE INDEX task__agent_id_updated ON public.task USING btree (org, agent_id, updated_at, number) WHERE (agent_id IS NOT NULL);
CREATE INDEX task__application_id_created ON public.task USING btree (org, application_id, created_at, number) WHERE (application_id IS NOT NULL);
CREATE INDEX task__application_id_updated ON public.task USING btree (org, application_id, updated_at, number) WHERE (application_id IS NOT NULL);
CREATE INDEX task__batch_id_created ON public.task USING btree (org, batch_id, created_at, number) WHERE (batch_id IS NOT NULL);
CREATE INDEX task__batch_id_updated ON public.task USING btree (org, batch_id, updated_at, number) WHERE (batch_id IS NOT NULL);
CREATE INDEX task__callback ON public.task USING btree (org, callback_status) WHERE (callback_status IS NOT NULL);
CREATE INDEX task__created ON public.task USING btree (org, created_at, number);
CREATE INDEX task__deadline ON public.task USING btree (deadline, org) WHERE ((deadline IS NOT NULL) AND (finished_at IS NULL));
CREATE INDEX task__error_code_created ON public.task USING btree (org, error_code, created_at, number) WHERE (error_code IS NOT NULL);
CREATE INDEX task__error_code_updated ON public.task USING btree (org, error_code, updated_at, number) WHERE (error_code IS NOT NULL);
CREATE INDEX task__external_id ON public.task USING btree (org, external_id) WHERE (external_id IS NOT NULL);
CREATE INDEX task__feed ON public.task USING btree (org, feed);
CREATE INDEX task__finished ON public.task USING btree (org, finished_at) WHERE (finished_at IS NOT NULL);
CREATE UNIQUE INDEX task__id ON public.task USING btree (org, id);
CREATE INDEX task__key_created ON public.task USING btree (org, key, created_at, number) WHERE (key IS NOT NULL);
CREATE INDEX task__key_updated ON public.task USING btree (org, key, updated_at, number) WHERE (key IS NOT NULL);
CREATE INDEX task__parent_id_created ON public.task USING btree (org, parent_id, created_at, number) WHERE (parent_id IS NOT NULL);
CREATE INDEX task__parent_id_updated ON public.task USING btree (org, parent_id, updated_at, number) WHERE (parent_id IS NOT NULL);
CREATE UNIQUE INDEX task__request_id ON public.task USING btree (org, request_id, batch_id) WHERE (request_id IS NOT NULL);
CREATE INDEX task__schedule_id_created ON public.task USING btree (org, schedule_id, created_at, number) WHERE (schedule_id IS NOT NULL);
CREATE INDEX task__schedule_id_updated ON public.task USING btree (org, schedule_id, updated_at, number) WHERE (schedule_id IS NOT NULL);
CREATE INDEX task__source_created ON public.task USING btree (org, source, created_at, number) WHERE (source IS NOT NULL);
CREATE INDEX task__source_updated ON public.task USING btree (org, source, updated_at, number) WHERE (source IS NOT NULL);
CREATE INDEX task__spread_created ON public.task USING btree (org, spread, created_at, number) WHERE (spread IS NOT NULL);
CREATE INDEX task__spread_updated ON public.task USING btree (org, spread, updated_at, number) WHERE (spread IS NOT NULL);
CREATE INDEX task__stage_created ON public.task USING btree (org, stage, created_at, number) WHERE (stage IS NOT NULL);
CREATE INDEX task__stage_updated ON public.task USING btree (org, stage, updated_at, number) WHERE (stage IS NOT NULL);
CREATE INDEX task__status_created ON public.task USING btree (org, status, created_at, number);
CREATE INDEX task__status_updated ON public.task USING btree (org, status, updated_at, number);
CREATE INDEX task__trace_id ON public.task USING btree (org, trace_id) WHERE (trace_id IS NOT NULL);
CREATE INDEX task__type_created ON public.task USING btree (org, type, created_at, number) WHERE (type IS NOT NULL);
CREATE INDEX task__type_updated ON public.task USING btree (org, type, updated_at, number) WHERE (type IS NOT NULL);
CREATE INDEX task__updated ON public.task USING btree (org, updated_at, number);
CREATE INDEX task__user_id_created ON public.task USING btree (org, user_id, created_at, number) WHERE (user_id IS NOT NULL);
CREATE INDEX task__user_id_updated ON public.task USING btree (org, user_id, updated_at, number) WHERE (user_id IS NOT NULL);
CREATE INDEX task_search__long ON public.task_search USING btree (number) WHERE is_long;
CREATE INDEX task_search__trigram ON public.task_search USING gin (body public.gin_trgm_ops) WITH (gin_pending_list_limit='512') WHERE (NOT is_long);
CREATE INDEX task_tag__created ON public.task_tag USING btree (org, tag, created_at, number);
CREATE INDEX task_tag__number ON public.task_tag USING btree (number);
CREATE INDEX task_tag__updated ON public.task_tag USING btree (org, tag, updated_at, number);
CREATE INDEX tombstone__deleted ON public.tombstone USING btree (org, deleted_at);
CREATE INDEX tombstone__feed ON public.tombstone USING btree (org, feed);
