CREATE TABLE `alerts` (
	`id` text PRIMARY KEY NOT NULL,
	`type` text NOT NULL,
	`subject` text NOT NULL,
	`message` text NOT NULL,
	`source_id` text,
	`connection_id` text,
	`destination_id` text,
	`count` integer NOT NULL,
	`opened_at` integer NOT NULL,
	`resolved_at` integer,
	`announced` integer DEFAULT false NOT NULL
);
--> statement-breakpoint
CREATE UNIQUE INDEX `alerts_open` ON `alerts` (`type`,`subject`) WHERE resolved_at IS NULL;--> statement-breakpoint
CREATE INDEX `alerts_unannounced` ON `alerts` (`opened_at`) WHERE announced = 0;--> statement-breakpoint
CREATE INDEX `alerts_opened` ON `alerts` (`opened_at`);--> statement-breakpoint
CREATE TABLE `api_keys` (
	`id` text PRIMARY KEY NOT NULL,
	`name` text NOT NULL,
	`hash` text NOT NULL,
	`prefix` text NOT NULL,
	`scopes` text NOT NULL,
	`created_at` integer NOT NULL
);
--> statement-breakpoint
CREATE UNIQUE INDEX `api_keys_hash_unique` ON `api_keys` (`hash`);--> statement-breakpoint
CREATE TABLE `attempts` (
	`connection_id` text NOT NULL,
	`facet` text NOT NULL,
	`seq` integer NOT NULL,
	`event_seq` integer NOT NULL,
	`number` integer NOT NULL,
	`latency` integer NOT NULL,
	`slot` integer NOT NULL,
	`response_status` integer,
	`error_code` text,
	`method` text NOT NULL,
	`url` text NOT NULL,
	`body` text,
	PRIMARY KEY(`connection_id`, `facet`, `seq`)
) WITHOUT ROWID;
--> statement-breakpoint
CREATE TABLE `bulk_operations` (
	`id` text PRIMARY KEY NOT NULL,
	`type` text NOT NULL,
	`status` text NOT NULL,
	`filter` text NOT NULL,
	`plan_cursor` text,
	`planned_slices` integer DEFAULT 0 NOT NULL,
	`done_slices` integer DEFAULT 0 NOT NULL,
	`total_count` integer DEFAULT 0 NOT NULL,
	`done_count` integer DEFAULT 0 NOT NULL,
	`failed_count` integer DEFAULT 0 NOT NULL,
	`failure_message` text,
	`created_at` integer NOT NULL,
	`started_at` integer,
	`advanced_at` integer NOT NULL,
	`finished_at` integer
);
--> statement-breakpoint
CREATE INDEX `bulk_operations_created` ON `bulk_operations` (`created_at`);--> statement-breakpoint
CREATE INDEX `bulk_operations_finished` ON `bulk_operations` (`finished_at`);--> statement-breakpoint
CREATE TABLE `bulk_slices` (
	`operation_id` text NOT NULL,
	`number` integer NOT NULL,
	`items` text NOT NULL,
	PRIMARY KEY(`operation_id`, `number`)
) WITHOUT ROWID;
--> statement-breakpoint
CREATE TABLE `connections` (
	`id` text PRIMARY KEY NOT NULL,
	`name` text NOT NULL,
	`description` text,
	`created_at` integer NOT NULL,
	`updated_at` integer NOT NULL,
	`version` integer DEFAULT 1 NOT NULL,
	`synced_version` integer DEFAULT 0 NOT NULL,
	`disabled_at` integer,
	`deleted_at` integer,
	`source_id` text NOT NULL,
	`destination_id` text NOT NULL,
	`rules` text NOT NULL,
	`paused_at` integer,
	`changed_seq` integer NOT NULL,
	`routed_seq` integer NOT NULL,
	`replayed_seq` integer DEFAULT 0 NOT NULL
);
--> statement-breakpoint
CREATE UNIQUE INDEX `connections_name` ON `connections` (`source_id`,`name`) WHERE deleted_at IS NULL;--> statement-breakpoint
CREATE INDEX `connections_source` ON `connections` (`source_id`);--> statement-breakpoint
CREATE INDEX `connections_destination` ON `connections` (`destination_id`);--> statement-breakpoint
CREATE TABLE `counts` (
	`ledger` text NOT NULL,
	`grain` integer NOT NULL,
	`owner` text NOT NULL,
	`bucket` integer NOT NULL,
	`facet` text NOT NULL,
	`slot` integer NOT NULL,
	`n` integer NOT NULL,
	PRIMARY KEY(`ledger`, `grain`, `owner`, `bucket`, `facet`, `slot`)
) WITHOUT ROWID;
--> statement-breakpoint
CREATE TABLE `destinations` (
	`id` text PRIMARY KEY NOT NULL,
	`name` text NOT NULL,
	`description` text,
	`created_at` integer NOT NULL,
	`updated_at` integer NOT NULL,
	`version` integer DEFAULT 1 NOT NULL,
	`synced_version` integer DEFAULT 0 NOT NULL,
	`disabled_at` integer,
	`deleted_at` integer,
	`type` text NOT NULL,
	`config` text NOT NULL,
	`auth` text
);
--> statement-breakpoint
CREATE UNIQUE INDEX `destinations_name` ON `destinations` (`name`) WHERE deleted_at IS NULL;--> statement-breakpoint
CREATE TABLE `events` (
	`connection_id` text NOT NULL,
	`seq` integer NOT NULL,
	`facet` text NOT NULL,
	`request_seq` integer NOT NULL,
	`attempts` text NOT NULL,
	`stamp` integer NOT NULL,
	`next_attempt_at` integer,
	`failure_message` text,
	`duplicate_of_seq` integer,
	`payload_seq` integer,
	`origin_seq` integer,
	`parent_seq` integer,
	`operation_id` text,
	PRIMARY KEY(`connection_id`, `seq`)
) WITHOUT ROWID;
--> statement-breakpoint
CREATE INDEX `events_lane` ON `events` (`connection_id`,`facet`,`seq`);--> statement-breakpoint
CREATE INDEX `events_origin` ON `events` (`connection_id`,`origin_seq`) WHERE origin_seq IS NOT NULL;--> statement-breakpoint
CREATE INDEX `events_operation` ON `events` (`operation_id`,`connection_id`,`facet`,`seq`) WHERE operation_id IS NOT NULL;--> statement-breakpoint
CREATE TABLE `executions` (
	`connection_id` text NOT NULL,
	`seq` integer NOT NULL,
	`step` integer NOT NULL,
	`transformation_id` text NOT NULL,
	`request_seq` integer NOT NULL,
	`error` text,
	`logs` text NOT NULL,
	`size` integer NOT NULL,
	`object_key` text,
	`head` text,
	`body` text,
	PRIMARY KEY(`connection_id`, `seq`, `step`)
) WITHOUT ROWID;
--> statement-breakpoint
CREATE INDEX `executions_transformation` ON `executions` (`transformation_id`,`seq`);--> statement-breakpoint
CREATE TABLE `failures` (
	`second` integer NOT NULL,
	`connection_id` text NOT NULL,
	`error_code` text NOT NULL,
	`n` integer NOT NULL,
	PRIMARY KEY(`second`, `connection_id`, `error_code`)
) WITHOUT ROWID;
--> statement-breakpoint
CREATE TABLE `litter` (
	`place` text PRIMARY KEY NOT NULL
);
--> statement-breakpoint
CREATE TABLE `nonces` (
	`source_id` text NOT NULL,
	`nonce` text NOT NULL,
	`body_hash` text NOT NULL,
	`seen_at` integer NOT NULL,
	PRIMARY KEY(`source_id`, `nonce`)
) WITHOUT ROWID;
--> statement-breakpoint
CREATE INDEX `nonces_seen` ON `nonces` (`seen_at`);--> statement-breakpoint
CREATE TABLE `packs` (
	`first_seq` integer PRIMARY KEY NOT NULL,
	`last_seq` integer NOT NULL,
	`key` text NOT NULL
);
--> statement-breakpoint
CREATE TABLE `rejection_budgets` (
	`source_id` text PRIMARY KEY NOT NULL,
	`day` integer NOT NULL,
	`bytes` integer NOT NULL,
	`dropped` integer NOT NULL,
	`dropped_at` integer
);
--> statement-breakpoint
CREATE TABLE `requests` (
	`seq` integer PRIMARY KEY NOT NULL,
	`id` text NOT NULL,
	`source_id` text NOT NULL,
	`facet` text NOT NULL,
	`ingested_at` integer NOT NULL,
	`origin_seq` integer,
	`operation_id` text,
	`detail` text,
	`pack` text,
	`size` integer NOT NULL,
	`object_key` text,
	`head` text,
	`body` text
);
--> statement-breakpoint
CREATE UNIQUE INDEX `requests_id_unique` ON `requests` (`id`);--> statement-breakpoint
CREATE INDEX `requests_lane` ON `requests` (`source_id`,`facet`,`seq`);--> statement-breakpoint
CREATE INDEX `requests_origin` ON `requests` (`origin_seq`) WHERE origin_seq IS NOT NULL;--> statement-breakpoint
CREATE INDEX `requests_operation` ON `requests` (`operation_id`,`source_id`,`facet`,`seq`) WHERE operation_id IS NOT NULL;--> statement-breakpoint
CREATE TABLE `sources` (
	`id` text PRIMARY KEY NOT NULL,
	`name` text NOT NULL,
	`description` text,
	`created_at` integer NOT NULL,
	`updated_at` integer NOT NULL,
	`version` integer DEFAULT 1 NOT NULL,
	`synced_version` integer DEFAULT 0 NOT NULL,
	`disabled_at` integer,
	`deleted_at` integer,
	`type` text NOT NULL,
	`token` text NOT NULL,
	`config` text NOT NULL,
	`auth` text
);
--> statement-breakpoint
CREATE UNIQUE INDEX `sources_token_unique` ON `sources` (`token`);--> statement-breakpoint
CREATE UNIQUE INDEX `sources_name` ON `sources` (`name`) WHERE deleted_at IS NULL;--> statement-breakpoint
CREATE TABLE `state` (
	`key` text PRIMARY KEY NOT NULL,
	`value` text NOT NULL
);
--> statement-breakpoint
CREATE TABLE `transformations` (
	`id` text PRIMARY KEY NOT NULL,
	`name` text NOT NULL,
	`description` text,
	`created_at` integer NOT NULL,
	`updated_at` integer NOT NULL,
	`version` integer DEFAULT 1 NOT NULL,
	`code` text NOT NULL,
	`env` text
);
--> statement-breakpoint
CREATE UNIQUE INDEX `transformations_name` ON `transformations` (`name`);