-- Filters and transformations now run as listed. Until now every transformation ran first, so a
-- filter that stands before the last transformation moves behind it.
UPDATE connections SET rules = (
  SELECT '[' || group_concat(value, ',') || ']' FROM (
    SELECT rule.value FROM json_each(connections.rules) rule, (
      SELECT max(key) AS last FROM json_each(connections.rules) WHERE value ->> 'type' = 'transform'
    )
    ORDER BY iif(rule.value ->> 'type' = 'filter' AND rule.key < last, last + 0.5, rule.key), rule.key
  )
)
WHERE (SELECT min(key) FROM json_each(rules) WHERE value ->> 'type' = 'filter')
  < (SELECT max(key) FROM json_each(rules) WHERE value ->> 'type' = 'transform');
