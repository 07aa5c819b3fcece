CREATE TABLE `listeners` (
	`destination_id` text PRIMARY KEY NOT NULL,
	`connection_id` text NOT NULL,
	`source_id` text NOT NULL,
	`owns_source` integer NOT NULL,
	`owner` text,
	`expires_at` integer NOT NULL
);
