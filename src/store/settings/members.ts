import type { Actor } from "../../model/schemas/audit";
import { isoTime, type PageInput } from "../../model/schemas/common";
import type { Member, Scope } from "../../model/schemas/keys";
import { type Rows, readPage } from "../keyset";
import type { members } from "../schema";
import { first, type Sql, sql } from "../sql";
import { insertInto, update } from "./statements";
import { commit } from "./write";

type MemberRow = typeof members.$inferSelect;

const modelOf = (row: MemberRow): Member => ({
  email: row.email,
  scopes: JSON.parse(`${row.scopes}`),
  created_at: isoTime(row.created_at),
  updated_at: isoTime(row.updated_at),
  version: row.updated_at,
});

const isUnchanged = ({ email, version }: Member): Sql =>
  sql`email = ${email} AND updated_at = ${version}`;

export async function findMember(db: D1Database, email: string): Promise<Member | null> {
  const row = await first<MemberRow>(db, sql`SELECT * FROM members WHERE email = ${email}`);
  return row && modelOf(row);
}

export async function listMembers(db: D1Database, page: PageInput): Promise<Rows<Member>> {
  const { rows, next } = await readPage<MemberRow>(db, { table: "members", where: sql`1` }, page);
  return { rows: rows.map(modelOf), next };
}

/** Null if the email is taken. */
export async function addMember(
  db: D1Database,
  actor: Actor,
  after: Pick<Member, "email" | "scopes">,
): Promise<Member | null> {
  const now = Date.now();
  const insert = insertInto("members", { ...after, created_at: now, updated_at: now });
  const entry = { actor, action: "member.created", resource_id: after.email, after } as const;
  if (!(await commit(db, [insert], [entry]))) return null;
  return { ...after, created_at: isoTime(now), updated_at: isoTime(now), version: now };
}

/** Null if the member has changed since it was read. */
export async function changeMember(
  db: D1Database,
  actor: Actor,
  member: Member,
  scopes: Scope[],
): Promise<Member | null> {
  if (`${scopes}` === `${member.scopes}`) return member;
  // The time of the last edit is also the version, so it must go up.
  const now = Math.max(Date.now(), member.version + 1);
  const entry = {
    actor,
    action: "member.updated",
    resource_id: member.email,
    before: { scopes: member.scopes },
    after: { scopes },
    revertible: true,
  } as const;
  const change = update("members", { scopes, updated_at: now }, isUnchanged(member));
  const written = await commit(db, [change], [entry]);
  return written ? { ...member, scopes, updated_at: isoTime(now), version: now } : null;
}

/** False if the member has changed since it was read. */
export function removeMember(db: D1Database, actor: Actor, member: Member): Promise<boolean> {
  const { email, scopes } = member;
  const entry = {
    actor,
    action: "member.deleted",
    resource_id: email,
    before: { email, scopes },
  } as const;
  return commit(db, [sql`DELETE FROM members WHERE ${isUnchanged(member)}`], [entry]);
}
