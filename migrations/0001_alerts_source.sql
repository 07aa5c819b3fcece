-- The built-in source. No URL can hold its token, which has a slash.
INSERT INTO sources (id, name, description, type, token, config, created_at, updated_at, version, synced_version)
VALUES ('src_alerts', 'fasthook-alerts', 'Alerts of this gateway, as webhooks', 'ALERTS', '/alerts',
  '{"allowed_http_methods":["POST"],"custom_response":null}', unixepoch() * 1000, unixepoch() * 1000, 1, 1);
