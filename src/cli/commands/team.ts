import type { Command } from "commander";
import { pathSegment } from "../client";
import { addFlags } from "../filters";
import { FLAGS, type Flag } from "../flags.static";
import { endpoint, group, runs } from "./define";

/** A command whose flags are the body of its call. A `*` in `path` takes its argument. */
function sends(command: Command, method: string, path: string, flags: Flag[]): void {
  const given = addFlags(command, flags);
  const isList = (name: string): boolean =>
    flags.some((flag) => flag.name === name && flag.kind === "list");
  runs(command, (client, id = "") => {
    const body = Object.fromEntries(
      Object.entries(given()).map(([name, value]) => [
        name,
        isList(name) ? value.split(",").map((part) => part.trim()) : value,
      ]),
    );
    return client.request(
      method,
      path.replace("*", () => pathSegment(id)),
      { body },
    );
  });
}

function registerKeys(program: Command): void {
  const path = "/project-api-keys";
  const keys = group(
    program,
    "keys",
    "API keys with narrower rights than the admin key",
    "keys create --name on-call --scopes control:execute --expires-at 2028-01-01",
    "keys create --name laptop --scopes tunnel:connect --destination-ids dev",
  );
  endpoint(keys, "list", "List them, with their last use", { path, view: "keys" });
  const create = keys.command("create").description("Make one; it is shown only once");
  sends(create, "POST", path, FLAGS.key);
  endpoint(keys, "delete <id>", "Delete one, and close its tunnels", {
    method: "DELETE",
    path: `${path}/*`,
  });
}

function registerMembers(program: Command): void {
  const members = group(
    program,
    "members",
    "People who sign in through Cloudflare Access",
    "members create --email ops@example.com --scopes control:execute,audit:read",
    "members update ops@example.com --scopes control:observe",
  );
  endpoint(members, "list", "List them", { path: "/members", flags: FLAGS.page, view: "members" });
  sends(members.command("create").description("Add one"), "POST", "/members", FLAGS.member);
  const update = members.command("update <email>").description("Replace their scopes");
  sends(
    update,
    "PATCH",
    "/members/*",
    FLAGS.member.filter(({ name }) => name === "scopes"),
  );
  endpoint(members, "delete <email>", "Remove one", { method: "DELETE", path: "/members/*" });
}

function registerAudit(program: Command): void {
  const audit = group(
    program,
    "audit",
    "Who changed what",
    "audit list --resource-id billing --from now-7d",
    "audit list --actor ops@example.com --action connection.paused",
  );
  endpoint(audit, "list", "List entries", { path: "/audit", flags: FLAGS.audit, view: "audit" });
  endpoint(audit, "get <id>", "Show what one changed", { path: "/audit/*", view: "auditEntry" });
  endpoint(audit, "revert <id>", "Put back what an edit changed", {
    method: "POST",
    path: "/audit/*/revert",
    flags: FLAGS.revert,
  });
}

export function registerTeam(program: Command): void {
  registerKeys(program);
  registerMembers(program);
  registerAudit(program);
}
