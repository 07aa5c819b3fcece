ALTER TABLE `destinations` ADD `paused_at` integer;--> statement-breakpoint
ALTER TABLE `destinations` ADD `paused_until` integer;