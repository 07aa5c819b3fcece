import { z } from "zod";
import { booleanInput, listInput, pageInput, timeInput, timeOutput } from "./common";

const actorSchema = z.object({
  type: z.enum(["admin", "key", "member", "system"]),
  id: z.string().nullable().describe("A key's id or a member's email"),
  name: z.string(),
});

const fields = z.record(z.string(), z.unknown()).nullable();

export const auditEntrySchema = z.object({
  id: z.string(),
  at: timeOutput,
  actor: actorSchema,
  action: z.string().describe("Such as connection.updated or event.retried"),
  resource_id: z.string().nullable(),
  before: fields.describe(
    "For an edit, the name and the fields that differ; null for a new record",
  ),
  after: fields.describe("Null for a deleted record"),
  secrets_changed: z.array(z.string()).describe("Their paths. The values are not kept"),
  confirmed: z.boolean().describe("False while the action is still being carried out"),
  revertible: z.boolean(),
});

const textList = listInput(z.string().min(1, "must not be empty")).refine(
  (list) => list.length <= 20,
  "must have at most 20 items",
);

export const auditListInput = z.strictObject({
  ...pageInput.shape,
  actor: textList.optional().describe("A key's id or name, a member's email, or admin"),
  action: listInput(z.string().regex(/^[a-z_]+\.[a-z_]+$/, "must read like connection.updated"))
    .optional()
    .describe("Such as connection.updated, or a comma list"),
  resource_id: textList.optional().describe("An id, the name of a setting, or a member's email"),
  from: timeInput.optional().describe("Inclusive"),
  to: timeInput.optional().describe("Exclusive"),
});

export const revertInput = z.object({
  force: booleanInput.optional().describe("Also if the same fields were changed again later"),
});

export type Actor = z.output<typeof actorSchema>;
export type AuditEntry = z.output<typeof auditEntrySchema>;
export type AuditQuery = z.output<typeof auditListInput>;
export type Action = `${string}.${string}`;

/** What the code that makes a change says of it. It holds no secret and no payload text. */
export interface NewAuditEntry {
  actor: Actor;
  action: Action;
  resource_id: string | null;
  before?: object | null;
  after?: object | null;
  secrets_changed?: string[];
  /** Whether sending `before` as a PATCH undoes it. */
  revertible?: boolean;
}
