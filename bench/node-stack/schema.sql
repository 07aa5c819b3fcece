CREATE TABLE requests (
  id uuid PRIMARY KEY,
  source_id text NOT NULL,
  status text NOT NULL,
  verified boolean NOT NULL,
  headers text NOT NULL,
  body text NOT NULL,
  created_at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX ON requests (created_at);
CREATE INDEX ON requests (source_id, created_at);

CREATE TABLE events (
  id uuid PRIMARY KEY,
  request_id uuid NOT NULL,
  connection_id text NOT NULL,
  status text NOT NULL,
  ignored_reason text,
  order_key text,
  -- A transformation's output, which is sent in place of the request's.
  headers text,
  body text,
  attempts integer NOT NULL DEFAULT 0,
  response_status integer,
  parent_id uuid,
  created_at timestamptz NOT NULL DEFAULT now(),
  updated_at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX ON events (request_id);
CREATE INDEX ON events (connection_id, created_at);
CREATE INDEX ON events (status, created_at);

CREATE TABLE attempts (
  id bigserial PRIMARY KEY,
  event_id uuid NOT NULL,
  connection_id text NOT NULL,
  number integer NOT NULL,
  status text NOT NULL,
  response_status integer,
  latency integer NOT NULL,
  url text NOT NULL,
  body text,
  created_at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX ON attempts (event_id);
CREATE INDEX ON attempts (connection_id, created_at);
