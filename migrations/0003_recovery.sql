CREATE TABLE `erasures` (
	`request_seq` integer PRIMARY KEY NOT NULL,
	`created_at` integer NOT NULL
);
--> statement-breakpoint
CREATE TABLE `idempotency_keys` (
	`id` text PRIMARY KEY NOT NULL,
	`fingerprint` text NOT NULL,
	`result` text NOT NULL,
	`created_at` integer NOT NULL
);
--> statement-breakpoint
ALTER TABLE `bulk_operations` ADD `failed_items` text DEFAULT '[]' NOT NULL;--> statement-breakpoint
ALTER TABLE `bulk_operations` ADD `stalls` integer DEFAULT 0 NOT NULL;--> statement-breakpoint
ALTER TABLE `bulk_operations` ADD `last_error` text;--> statement-breakpoint
ALTER TABLE `bulk_operations` ADD `new_delivery_id` integer DEFAULT 0 NOT NULL;--> statement-breakpoint
-- An erasure does not keep the text that it searched for.
UPDATE bulk_operations SET filter = json_replace(filter, '$.q', '[erased]', '$.search_term', '[erased]')
WHERE type = 'request_bulk_erase' AND status != 'PLANNED';--> statement-breakpoint
DELETE FROM bulk_slices WHERE operation_id NOT IN (SELECT id FROM bulk_operations WHERE finished_at IS NULL);
