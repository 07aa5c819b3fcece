CREATE TABLE `audit` (
	`id` text PRIMARY KEY NOT NULL,
	`created_at` integer NOT NULL,
	`actor_type` text NOT NULL,
	`actor_id` text,
	`actor_name` text NOT NULL,
	`action` text NOT NULL,
	`resource_id` text,
	`before` text,
	`after` text,
	`confirmed` integer DEFAULT true NOT NULL
);
--> statement-breakpoint
CREATE INDEX `audit_created` ON `audit` (`created_at`);--> statement-breakpoint
CREATE INDEX `audit_resource` ON `audit` (`resource_id`,`created_at`);--> statement-breakpoint
CREATE INDEX `audit_action` ON `audit` (`action`,`created_at`);--> statement-breakpoint
CREATE TABLE `members` (
	`email` text PRIMARY KEY NOT NULL,
	`scopes` text NOT NULL,
	`created_at` integer NOT NULL,
	`updated_at` integer NOT NULL
);
--> statement-breakpoint
ALTER TABLE `api_keys` ADD `expires_at` integer;--> statement-breakpoint
ALTER TABLE `api_keys` ADD `destination_ids` text;--> statement-breakpoint
ALTER TABLE `api_keys` ADD `last_used_at` integer;--> statement-breakpoint
ALTER TABLE `connections` ADD `edit_version` integer DEFAULT 1 NOT NULL;--> statement-breakpoint
ALTER TABLE `destinations` ADD `edit_version` integer DEFAULT 1 NOT NULL;--> statement-breakpoint
ALTER TABLE `sources` ADD `edit_version` integer DEFAULT 1 NOT NULL;--> statement-breakpoint
ALTER TABLE `transformations` ADD `edit_version` integer DEFAULT 1 NOT NULL;