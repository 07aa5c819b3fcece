import type { Job } from "../../model/rpc/job";
import type { Envelope } from "../../rules/envelope";

/** Filters and transformations run one after another, as listed. */
export type Step = { matches(envelope: Envelope): boolean } | { transformationId: string };

/** What one rule does to a webhook on its way to becoming an event. Every part is optional. */
export interface RuleEffect {
  /** If no rule does, a large body is not fetched from R2. */
  readsBody?: boolean;
  /** Checked before any step, on the webhook as received. */
  dedup?: { window: number; keyOf(envelope: Envelope): string };
  step?: Step;
  /** Fields of the job that follow from the webhook as received. Event replays get them too. */
  jobFields?(envelope: Envelope): Partial<Job>;
  /** Milliseconds from receipt until the first attempt. */
  delay?: number;
}

export const pathsReadBody = (paths: string[] = []): boolean =>
  paths.some((path) => path.startsWith("body"));
