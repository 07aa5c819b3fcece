import { and, eq } from "drizzle-orm";
import { z } from "zod";
import type { Env } from "../../env";
import { booleanInput, pageOf, pageSchema } from "../../model/common";
import { fieldRefusal } from "../../model/issues";
import { deletedSchema, withReadOnly } from "../../model/resource";
import type { NamedRow } from "../../store/settings/kinds";
import { findNamed, listRows, requireRow } from "../../store/settings/read";
import { insertRow, untilWritten, updateRow } from "../../store/settings/write";
import { publishSettings } from "../../upkeep/publish";
import { type Access, type Call, type Route, route } from "../route";
import { type Change, type NamedPatch, patched, type Resource, switched } from "./resource";
import { requireVersion } from "./versions";

type Place = Pick<Call, "env" | "url" | "request">;

const deleteQuery = z.strictObject({
  force: booleanInput
    .optional()
    .describe("Also delete the connections of a source or destination, and cancel waiting events"),
});

/** The calls that sources, destinations, connections and transformations share. */
export class Crud<Row extends NamedRow, Patch extends NamedPatch, Model> {
  readonly #resource: Resource<Row, Patch, Model>;
  readonly #noun: string;

  constructor(resource: Resource<Row, Patch, Model>) {
    this.#resource = resource;
    this.#noun = resource.kind.noun;
  }

  routes(): Route[] {
    const { kind, listInput } = this.#resource;
    const schema: z.ZodType<Model> = this.#resource.schema;
    const input: z.ZodType<Patch> = withReadOnly(this.#resource.input, this.#resource.schema);
    const patch: z.ZodType<Patch> = withReadOnly(this.#resource.patch, this.#resource.schema);
    const [resource, noun] = [this.#resource, this.#noun];
    const [all, one] = [`/${noun}s`, `/${noun}s/:id`] as const;
    return [
      route({
        method: "GET",
        path: all,
        summary: `List ${noun}s`,
        scope: "control:read",
        query: listInput,
        response: pageSchema(schema),
        async handler({ env, url, query }) {
          const named = query.name === undefined ? undefined : eq(kind.table.name, query.name);
          const { rows, next } = await listRows(
            env.DB,
            kind,
            and(named, resource.listed?.(query)),
            query,
          );
          return pageOf(await resource.present(env, url, rows), next, query);
        },
      }),
      route({
        method: "POST",
        path: all,
        summary: `Create a ${noun}`,
        scope: "control:write",
        body: input,
        response: schema,
        handler: (call) =>
          this.#save(call, () =>
            this.#apply(call.env, { patch: call.body, stored: null, base: null }),
          ),
      }),
      route({
        method: "PUT",
        path: all,
        summary: `Create a ${noun}, or replace the one with that name`,
        scope: "control:write",
        body: input,
        response: schema,
        handler: (call) =>
          this.#save(call, async () => {
            const { env, body } = call;
            const name = (await resource.uniqueName?.(env, body)) ?? { name: body.name as string };
            const stored = await findNamed(env.DB, kind, name);
            if (stored) resource.guard?.(stored);
            requireVersion(call.request, stored?.edit_version);
            // A namesake that appears meanwhile is to be replaced too, so it is no reason to refuse.
            return this.#write(
              env,
              stored,
              await this.#columns(env, { patch: body, stored, base: null }),
            );
          }),
      }),
      route({
        method: "GET",
        path: one,
        summary: `Read a ${noun}`,
        scope: "control:read",
        response: schema,
        handler: async (call) =>
          this.#present(call, await requireRow(call.env.DB, kind, call.params.id)),
      }),
      route({
        method: ["PATCH", "PUT"],
        path: one,
        summary: `Change what is given of a ${noun}`,
        scope: "control:write",
        body: patch,
        response: schema,
        handler: (call) =>
          this.#save(call, async () => {
            const stored = await this.#changeable(call, call.params.id);
            return this.#apply(call.env, { patch: call.body, stored, base: stored });
          }),
      }),
      route({
        method: "DELETE",
        path: one,
        summary: `Delete a ${noun}`,
        scope: "control:write",
        query: deleteQuery,
        response: deletedSchema,
        handler: async (call) => {
          const { env, params, query } = call;
          const { id } = await this.#publish(env, async () => {
            const row = await this.#changeable(call, params.id);
            return (await resource.remove(env, row, query.force ?? false)) ? row : null;
          });
          return { id, deleted: true as const };
        },
      }),
    ];
  }

  /** The two routes that set and clear a column such as `paused_at`. */
  switchRoutes(
    column: keyof Row & `${string}_at`,
    on: string,
    off: string,
    scope: Access,
  ): Route[] {
    return [on, off].map((verb) =>
      route({
        method: ["PUT", "POST"],
        path: `/${this.#noun}s/:id/${verb}`,
        summary: `${verb.replace(/^./, (letter) => letter.toUpperCase())} a ${this.#noun}`,
        scope,
        response: this.#resource.schema as z.ZodType<Model>,
        handler: (call) =>
          this.change(call, call.params.id, (row) => {
            const time = switched(verb === on ? Date.now() : null, row[column] as number | null);
            return { [column]: time } as Partial<Row>;
          }),
      }),
    );
  }

  /** `columns` may be called again, with the row as a concurrent call left it. */
  change(call: Place, reference: string, columns: (row: Row) => Partial<Row>): Promise<Model> {
    return this.#save(call, async () => {
      const row = await this.#changeable(call, reference);
      return this.#write(call.env, row, columns(row));
    });
  }

  async #changeable({ env, request }: Place, reference: string): Promise<Row> {
    const row = await requireRow(env.DB, this.#resource.kind, reference);
    this.#resource.guard?.(row);
    requireVersion(request, row.edit_version);
    return row;
  }

  async #columns(env: Env, change: Change<Row, Patch>): Promise<Partial<Row>> {
    const { patch, stored, base } = change;
    const description = patched(patch.description, base?.description, null);
    return {
      name: patch.name ?? stored?.name,
      description,
      ...(await this.#resource.columns(env, change)),
    };
  }

  async #apply(env: Env, change: Change<Row, Patch>): Promise<Row | null> {
    const columns = await this.#columns(env, change);
    const row = { ...change.stored, ...columns } as Row;
    const namesake =
      row.name === change.stored?.name ? null : await findNamed(env.DB, this.#resource.kind, row);
    if (namesake) {
      const message = `another ${this.#noun} is named "${row.name}"; choose another name`;
      throw fieldRefusal(409, "name_in_use", [{ path: ["name"], message }]);
    }
    return this.#write(env, change.stored, columns);
  }

  async #write(env: Env, stored: Row | null, columns: Partial<Row>): Promise<Row | null> {
    const { kind } = this.#resource;
    await this.#resource.beforeWrite?.(env, stored, columns);
    return stored ? updateRow(env.DB, kind, stored, columns) : insertRow(env.DB, kind, columns);
  }

  /** Publishes even if nothing changed: the call may be a repeat of one that failed after its write. */
  async #publish(env: Env, round: () => Promise<Row | null>): Promise<Row> {
    const row = await untilWritten(round);
    await publishSettings(env);
    return row;
  }

  async #save(place: Place, round: () => Promise<Row | null>): Promise<Model> {
    return this.#present(place, await this.#publish(place.env, round));
  }

  async #present({ env, url }: Place, row: Row): Promise<Model> {
    return (await this.#resource.present(env, url, [row]))[0] as Model;
  }
}
