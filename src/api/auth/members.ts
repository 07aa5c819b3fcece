import { notFound } from "../../model/refusal";
import { pageInput, pageOf, pageSchema } from "../../model/schemas/common";
import { fieldRefusal, invalidInput } from "../../model/schemas/issues";
import { grantedBy, type Member, memberInput, memberSchema } from "../../model/schemas/keys";
import { deletedSchema, withReadOnly } from "../../model/schemas/resource";
import {
  addMember,
  changeMember,
  findMember,
  listMembers,
  removeMember,
} from "../../store/settings/members";
import { untilWritten } from "../../store/settings/write";
import { type Route, route } from "../route";
import { requireVersion } from "../settings/versions";
import { closeTunnels } from "../tunnel";
import { actorOf } from "./identify";

const input = withReadOnly(memberInput, memberSchema);

async function requireMember(db: D1Database, email: string): Promise<Member> {
  const member = await findMember(db, email.toLowerCase());
  if (!member) throw notFound("member", email);
  return member;
}

export const memberRoutes: Route[] = [
  route({
    method: "GET",
    path: "/members",
    summary: "List the people who may sign in through Cloudflare Access",
    scope: "admin",
    query: pageInput,
    response: pageSchema(memberSchema),
    async handler({ env, query }) {
      const { rows, next } = await listMembers(env.DB, query);
      return pageOf(rows, next, query);
    },
  }),
  route({
    method: "POST",
    path: "/members",
    summary: "Add a member",
    scope: "admin",
    audited: true,
    body: input,
    response: memberSchema,
    async handler({ env, caller, body: { email, scopes } }) {
      const member = await addMember(env.DB, actorOf(caller), { email, scopes });
      if (member) return member;
      throw fieldRefusal(409, "already_a_member", [{ path: ["email"], message: "is a member" }]);
    },
  }),
  route({
    method: "GET",
    path: "/members/:id",
    summary: "Read a member, whose id is their email",
    scope: "admin",
    response: memberSchema,
    handler: ({ env, params }) => requireMember(env.DB, params.id),
  }),
  route({
    method: ["PATCH", "PUT"],
    path: "/members/:id",
    summary: "Change a member's scopes",
    scope: "admin",
    audited: true,
    body: input.partial({ email: true }),
    response: memberSchema,
    async handler({ env, request, caller, params, body: { email, scopes } }) {
      if (email && email !== params.id.toLowerCase())
        throw invalidInput("email", "cannot be changed; add another member");
      const member = await untilWritten(async () => {
        const stored = await requireMember(env.DB, params.id);
        requireVersion(request, stored.version);
        return changeMember(env.DB, actorOf(caller), stored, scopes);
      });
      if (!grantedBy(scopes).includes("tunnel:connect")) await closeTunnels(env, member.email);
      return member;
    },
  }),
  route({
    method: "DELETE",
    path: "/members/:id",
    summary: "Remove a member, and close their tunnels",
    scope: "admin",
    audited: true,
    response: deletedSchema,
    async handler({ env, request, caller, params }) {
      const id = params.id.toLowerCase();
      const existed = await untilWritten(async () => {
        const stored = await findMember(env.DB, id);
        if (!stored) return false;
        requireVersion(request, stored.version);
        return (await removeMember(env.DB, actorOf(caller), stored)) || null;
      });
      // Also if they were gone: this may repeat a call that failed here.
      await closeTunnels(env, id);
      if (!existed) throw notFound("member", id);
      return { id, deleted: true as const };
    },
  }),
];
