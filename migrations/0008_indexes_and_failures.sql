ALTER TABLE `chunks` ADD `failures` text;--> statement-breakpoint
CREATE INDEX `chunks_long` ON `chunks` (`collection`,`last_seq`,`first_seq`,`owner`) WHERE object_key IS NOT NULL AND last_seq - first_seq > 3600000000;--> statement-breakpoint
CREATE INDEX `audit_unconfirmed` ON `audit` (`created_at`) WHERE NOT confirmed;--> statement-breakpoint
CREATE INDEX `connections_unpublished` ON `connections` (`id`) WHERE synced_version < version;--> statement-breakpoint
CREATE INDEX `destinations_unpublished` ON `destinations` (`id`) WHERE synced_version < version;--> statement-breakpoint
CREATE INDEX `sources_unpublished` ON `sources` (`id`) WHERE synced_version < version;