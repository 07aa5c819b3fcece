ALTER TABLE `erasures` ADD `request_id` text;--> statement-breakpoint
CREATE INDEX `erasures_request` ON `erasures` (`request_id`) WHERE request_id IS NOT NULL;