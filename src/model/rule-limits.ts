/** The longest delay, retry wait and deduplication window: 7 days. */
export const MAX_WAIT_MS = 7 * 24 * 3_600_000;

/** The longest deduplication window, unless the instance sets MAX_DEDUP_WINDOW_MS. */
export const DEFAULT_MAX_DEDUP_WINDOW_MS = 3_600_000;
