// A connection's rules, compiled and applied to one webhook. This needs no bindings, so it also
// runs in Node.

import type { Message } from "../model/message";
import type { Job } from "../model/rpc/job";
import type { Rule } from "../model/schemas/rules";
import { type Envelope, envelopeOf } from "../rules/envelope";
import { effectOf } from "./rules";
import type { RuleEffect, Step } from "./rules/effect";

export interface Plan extends Pick<RuleEffect, "dedup" | "jobFields"> {
  readsBody: boolean;
  steps: Step[];
  transformationIds: string[];
  delay: number;
}

export function compilePlan(rules: Rule[]): Plan {
  const effects = rules.map((rule) => effectOf(rule.type, rule));
  const steps = effects.flatMap(({ step }) => step ?? []);
  const fields = effects.flatMap(({ jobFields }) => jobFields ?? []);
  const jobFields = (envelope: Envelope): Partial<Job> =>
    Object.assign({}, ...fields.map((fieldsOf) => fieldsOf(envelope)));
  return {
    readsBody: effects.some(({ readsBody }) => readsBody),
    dedup: effects.find(({ dedup }) => dedup)?.dedup,
    steps,
    transformationIds: steps.flatMap((step) => ("matches" in step ? [] : step.transformationId)),
    jobFields: fields.length > 0 ? jobFields : undefined,
    delay: effects.reduce((sum, { delay = 0 }) => sum + delay, 0),
  };
}

export type Transform = (
  transformationId: string,
  message: Message,
) => Promise<{ ok: true; message: Message } | { ok: false; error: string }>;

export type Verdict =
  { kind: "passed"; message: Message } | { kind: "filtered" } | { kind: "failed"; error: string };

/** Runs filters and transformations as listed, each on what the one before it left. */
export async function runSteps(
  { steps }: Plan,
  transform: Transform,
  message: Message,
  envelope: Envelope = envelopeOf(message),
): Promise<Verdict> {
  for (const step of steps) {
    if ("matches" in step) {
      if (!step.matches(envelope)) return { kind: "filtered" };
      continue;
    }
    const result = await transform(step.transformationId, message);
    if (!result.ok) return { kind: "failed", error: result.error };
    message = result.message;
    envelope = envelopeOf(message);
  }
  return { kind: "passed", message };
}
