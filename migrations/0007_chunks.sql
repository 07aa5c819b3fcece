-- Records now lie in chunks, and the Worker converts these rows while it runs. Once they are
-- renamed, a Worker of 0.1.0 that is still live cannot append, and so spools what it accepts.
ALTER TABLE `requests` RENAME TO `format1_requests`;
--> statement-breakpoint
ALTER TABLE `events` RENAME TO `format1_events`;
--> statement-breakpoint
ALTER TABLE `attempts` RENAME TO `format1_attempts`;
--> statement-breakpoint
ALTER TABLE `executions` RENAME TO `format1_executions`;
--> statement-breakpoint
ALTER TABLE `litter` RENAME TO `format1_litter`;
--> statement-breakpoint
DROP INDEX `requests_lane`;
--> statement-breakpoint
DROP INDEX `requests_operation`;
--> statement-breakpoint
DROP INDEX `events_lane`;
--> statement-breakpoint
DROP INDEX `events_operation`;
--> statement-breakpoint
DROP INDEX `executions_transformation`;
--> statement-breakpoint
DROP TABLE `counts`;
--> statement-breakpoint
DROP TABLE `packs`;
--> statement-breakpoint
DROP TABLE `erasures`;
--> statement-breakpoint
DELETE FROM state WHERE key IN ('retention', 'stash') OR key GLOB 'counted_*';
--> statement-breakpoint
CREATE TABLE `erasures` (
	`source_id` text NOT NULL,
	`request_seq` integer NOT NULL,
	`created_at` integer NOT NULL,
	PRIMARY KEY(`source_id`, `request_seq`)
) WITHOUT ROWID;
--> statement-breakpoint
CREATE TABLE `chunks` (
	`id` integer PRIMARY KEY NOT NULL,
	`collection` text NOT NULL,
	`owner` text NOT NULL,
	`first_key` integer NOT NULL,
	`last_key` integer NOT NULL,
	`first_seq` integer NOT NULL,
	`last_seq` integer NOT NULL,
	`version` integer NOT NULL,
	`count` integer NOT NULL,
	`bytes` integer NOT NULL,
	`updated_at` integer NOT NULL,
	`waiting_since` integer,
	`min_id` text,
	`max_id` text,
	`late_at` integer,
	`reviewed_at` integer,
	`object_key` text,
	`document` integer,
	`indexed` integer,
	`summary` text NOT NULL,
	`records` text,
	`payloads` text
);
--> statement-breakpoint
CREATE UNIQUE INDEX `chunks_key` ON `chunks` (`collection`,`owner`,`first_key`);
--> statement-breakpoint
CREATE INDEX `chunks_recent` ON `chunks` (`collection`,`owner`) WHERE object_key IS NULL;
--> statement-breakpoint
CREATE INDEX `chunks_first` ON `chunks` (`collection`,`first_seq`,`last_seq`,`owner`) WHERE object_key IS NOT NULL;
--> statement-breakpoint
CREATE INDEX `chunks_last` ON `chunks` (`collection`,`last_seq`,`first_seq`,`owner`) WHERE object_key IS NOT NULL;
--> statement-breakpoint
CREATE INDEX `chunks_waiting` ON `chunks` (`owner`) WHERE object_key IS NOT NULL AND waiting_since IS NOT NULL;
--> statement-breakpoint
CREATE INDEX `chunks_ids` ON `chunks` (`max_id`,`min_id`) WHERE document IS NOT NULL;
--> statement-breakpoint
CREATE INDEX `chunks_document` ON `chunks` (`indexed`,`document`) WHERE document IS NOT NULL;
--> statement-breakpoint
CREATE TABLE `pending_deletes` (
	`key` text PRIMARY KEY NOT NULL,
	`due_at` integer NOT NULL,
	`document` integer
) WITHOUT ROWID;
--> statement-breakpoint
CREATE TABLE `request_replays` (
	`source_id` text NOT NULL,
	`origin_seq` integer NOT NULL,
	`id` text NOT NULL,
	`seq` integer NOT NULL,
	`parent_id` text NOT NULL,
	PRIMARY KEY(`source_id`, `origin_seq`, `id`)
) WITHOUT ROWID;
--> statement-breakpoint
CREATE TABLE `totals` (
	`subject` text NOT NULL,
	`grain` integer NOT NULL,
	`owner` text NOT NULL,
	`bucket` integer NOT NULL,
	`facet` text NOT NULL,
	`n` integer NOT NULL,
	PRIMARY KEY(`subject`, `grain`, `owner`, `bucket`, `facet`)
) WITHOUT ROWID;
--> statement-breakpoint
ALTER TABLE `connections` ADD `replay_head` integer DEFAULT 0 NOT NULL;
--> statement-breakpoint
UPDATE connections SET replay_head = max(replayed_seq, coalesce((
  SELECT max(seq) FROM format1_events INDEXED BY events_origin
  WHERE connection_id = connections.id AND origin_seq IS NOT NULL AND seq % 2 = 1), 0));
