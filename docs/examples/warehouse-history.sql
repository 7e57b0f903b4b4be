-- Views over a mirror in S3. See ../guides/warehouse.md.
CREATE VIEW lines AS
FROM read_json(
  's3://my-warehouse/jira/*/*.json.gz',
  format = 'newline_delimited',
  columns = { webhookEvent: 'VARCHAR', issue: 'JSON', hookwell: 'JSON' }
)
WHERE (hookwell ->> 'test') IS NULL AND webhookEvent LIKE 'jira:issue%';

CREATE VIEW issues AS
SELECT
  issue ->> 'id' AS issue_id,
  issue ->> 'key' AS key,
  issue -> 'fields' AS fields,
  (issue ->> '$.fields.created')::TIMESTAMPTZ AS created
FROM lines
QUALIFY row_number() OVER (PARTITION BY issue_id ORDER BY (hookwell ->> 'sequence')::BIGINT DESC) = 1
  AND webhookEvent <> 'jira:issue_deleted'
  AND (hookwell ->> 'left') IS NULL;

CREATE VIEW changes AS
WITH items AS (
  SELECT DISTINCT
    issue ->> 'id' AS issue_id,
    (entry ->> 'id')::BIGINT AS change_id,
    (hookwell ->> 'backfill') IS NOT NULL AS is_loaded,
    min((entry ->> 'timestamp')::BIGINT) OVER (PARTITION BY issue_id, change_id) AS ms,
    item ->> 'field' AS field,
    item ->> 'fromString' AS old_value,
    item ->> 'toString' AS new_value
  FROM lines, unnest(hookwell -> '$.history[*]') AS e (entry), unnest(entry -> '$.items[*]') AS i (item)
  WHERE change_id IS NOT NULL
),
-- Jira does not promise that a change has the same id in a webhook as in its history. So equal
-- changes within two seconds form a run, and the run's nth live change is its nth loaded one.
gaps AS (
  SELECT *, ms - lag(ms, 1, 0) OVER (PARTITION BY issue_id, field, old_value, new_value ORDER BY ms, is_loaded) AS gap
  FROM items
),
runs AS (
  SELECT *, count_if(gap > 2000) OVER (PARTITION BY issue_id, field, old_value, new_value ORDER BY ms) AS run
  FROM gaps
)
SELECT DISTINCT ON (issue_id, field, old_value, new_value, run, nth)
  issue_id, change_id, to_timestamp(ms / 1000) AS changed, field, old_value, new_value
FROM (
  SELECT *, row_number() OVER (PARTITION BY issue_id, field, old_value, new_value, run, is_loaded ORDER BY ms, change_id) AS nth
  FROM runs
)
ORDER BY is_loaded DESC;

CREATE VIEW periods AS
WITH moves AS (FROM changes WHERE field = 'status'),
starts AS (
  SELECT issue_id, new_value AS status, changed AS entered, change_id FROM moves
  UNION ALL
  SELECT issue_id, coalesce(arg_min(old_value, (changed, change_id)), any_value(fields ->> '$.status.name')), created, 0
  FROM issues LEFT JOIN moves USING (issue_id)
  GROUP BY issue_id, created
)
SELECT
  issue_id,
  fields ->> '$.project.key' AS project,
  status,
  entered,
  lead(entered) OVER (PARTITION BY issue_id ORDER BY entered, change_id) AS exited
FROM starts JOIN issues USING (issue_id);
