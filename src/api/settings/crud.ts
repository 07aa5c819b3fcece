import { z } from "zod";
import { booleanInput, pageOf, pageSchema } from "../../model/schemas/common";
import { deletedSchema, withReadOnly } from "../../model/schemas/resource";
import type { NamedRow } from "../../store/settings/kinds";
import { listRows, requireRow } from "../../store/settings/read";
import { type Access, type Route, route } from "../route";
import { Editor } from "./editor";
import { type NamedPatch, type Resource, switched } from "./resource";

const deleteQuery = z.strictObject({
  force: booleanInput
    .optional()
    .describe("Also delete the connections of a source or destination, and cancel waiting events"),
});

/** The routes that sources, destinations, connections and transformations share. */
export class Crud<Row extends NamedRow, Patch extends NamedPatch, Model> extends Editor<
  Row,
  Patch,
  Model
> {
  routes(): Route[] {
    const resource: Resource<Row, Patch, Model> = this.resource;
    const { kind, listInput } = resource;
    const { noun } = kind;
    const schema: z.ZodType<Model> = resource.schema;
    const input: z.ZodType<Patch> = withReadOnly(resource.input, resource.schema);
    const patch: z.ZodType<Patch> = withReadOnly(resource.patch, resource.schema);
    const [all, one] = [`/${noun}s`, `/${noun}s/:id`] as const;
    const writing = { scope: "control:write", audited: true } as const;
    return [
      route({
        method: "GET",
        path: all,
        summary: `List ${noun}s`,
        scope: "control:observe",
        query: listInput,
        response: pageSchema(schema),
        handler: async (call) => {
          const { env, query } = call;
          const filter = { name: query.name, ...(await resource.listFilter?.(env, query)) };
          const { rows, next } = await listRows(env.DB, kind, filter, query);
          return pageOf(await this.present(call, rows), next, query);
        },
      }),
      route({
        ...writing,
        method: "POST",
        path: all,
        summary: `Create a ${noun}`,
        body: input,
        response: schema,
        handler: (call) => this.create(call, call.body),
      }),
      route({
        ...writing,
        method: "PUT",
        path: all,
        summary: `Create a ${noun}, or replace the one with that name`,
        body: input,
        response: schema,
        handler: (call) => this.replace(call, call.body),
      }),
      route({
        method: "GET",
        path: one,
        summary: `Read a ${noun}`,
        scope: "control:observe",
        response: schema,
        handler: async (call) =>
          this.presentOne(call, await requireRow(call.env.DB, kind, call.params.id)),
      }),
      route({
        ...writing,
        method: ["PATCH", "PUT"],
        path: one,
        summary: `Change what is given of a ${noun}`,
        body: patch,
        response: schema,
        handler: (call) => this.patch(call, call.params.id, () => call.body),
      }),
      route({
        ...writing,
        method: "DELETE",
        path: one,
        summary: `Delete a ${noun}`,
        query: deleteQuery,
        response: deletedSchema,
        handler: (call) => this.remove(call, call.params.id, call.query.force ?? false),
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
    const { noun } = this.resource.kind;
    return [on, off].map((verb) =>
      route({
        method: ["PUT", "POST"],
        path: `/${noun}s/:id/${verb}`,
        summary: `${verb.replace(/^./, (letter) => letter.toUpperCase())} a ${noun}`,
        scope,
        audited: true,
        response: this.resource.schema as z.ZodType<Model>,
        handler: (call) =>
          this.change(call, call.params.id, (row) => {
            const time = switched(verb === on ? Date.now() : null, row[column] as number | null);
            return { [column]: time } as Partial<Row>;
          }),
      }),
    );
  }
}
