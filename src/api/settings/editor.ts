// Every change to a source, destination, connection or transformation takes the same steps: read
// the row, check it, work out its columns, write them unless the row has changed meanwhile (else
// start over) in one transaction with the audit entry, and tell the objects that hold a copy.

import type { Env } from "../../env";
import { fieldRefusal } from "../../model/schemas/issues";
import type { Deleted } from "../../model/schemas/resource";
import type { NamedRow } from "../../store/settings/kinds";
import { findNamed, requireRow } from "../../store/settings/read";
import { planEdit, saveEdit, untilWritten } from "../../store/settings/write";
import { publishSettings } from "../../upkeep/publish";
import { describeChange, type Snapshot } from "../audit/changes";
import { actorOf } from "../auth/identify";
import type { Context } from "../route";
import { type Change, type NamedPatch, patched, type Resource } from "./resource";
import { deletionEntry, snapshotOf } from "./snapshots";
import { requireVersion } from "./versions";

export class Editor<Row extends NamedRow, Patch extends NamedPatch, Model> {
  constructor(readonly resource: Resource<Row, Patch, Model>) {}

  create(call: Context, patch: Patch): Promise<Model> {
    return this.#save(call, () => this.#apply(call, { patch, stored: null, base: null }));
  }

  /** Creates the record, or replaces the one with that name. */
  replace(call: Context, patch: Patch): Promise<Model> {
    const { env } = call;
    const { kind, uniqueName } = this.resource;
    return this.#save(call, async () => {
      const name = (await uniqueName?.(env, patch)) ?? { name: patch.name as string };
      const stored = await findNamed(env.DB, kind, name);
      this.#check(call, stored);
      // A namesake that appears meanwhile is to be replaced too, so it is no reason to refuse.
      return this.#write(call, stored, await this.#columns(env, { patch, stored, base: null }));
    });
  }

  /** `patchFor` may be called again, with the row as a concurrent call left it. */
  patch(call: Context, reference: string, patchFor: (row: Row) => Patch): Promise<Model> {
    return this.#save(call, async () => {
      const stored = await this.#read(call, reference);
      return this.#apply(call, { patch: patchFor(stored), stored, base: stored });
    });
  }

  /** Like `patch`, for columns that need no more checks. `verb` names it in the audit log. */
  change(
    call: Context,
    reference: string,
    columns: (row: Row) => Partial<Row>,
    verb?: string,
  ): Promise<Model> {
    return this.#save(call, async () => {
      const row = await this.#read(call, reference);
      return this.#write(call, row, columns(row), verb);
    });
  }

  async remove(call: Context, reference: string, force: boolean): Promise<Deleted> {
    const { id } = await this.#publish(call.env, async () => {
      const row = await this.#read(call, reference);
      const entry = deletionEntry(call, this.resource.kind.noun, row.id, this.#snapshot(call, row));
      return (await this.resource.remove(call, { row, force, entry })) ? row : null;
    });
    return { id, deleted: true };
  }

  async present(call: Context, rows: Row[]): Promise<Model[]> {
    const { present, show } = this.resource;
    return present ? present(call, rows) : rows.map((row) => show(call, row) as Model);
  }

  async presentOne(call: Context, row: Row): Promise<Model> {
    return (await this.present(call, [row]))[0] as Model;
  }

  #snapshot(call: Context, row: Row): Snapshot {
    return snapshotOf(call.env, row, (one) => this.resource.show(call, one));
  }

  #check({ request }: Context, row: Row | null): void {
    if (row) this.resource.guard?.(row);
    requireVersion(request, row?.edit_version);
  }

  async #read(call: Context, reference: string): Promise<Row> {
    const row = await requireRow(call.env.DB, this.resource.kind, reference);
    this.#check(call, row);
    return row;
  }

  async #columns(env: Env, change: Change<Row, Patch>): Promise<Partial<Row>> {
    const { patch, stored, base } = change;
    return {
      name: patch.name ?? stored?.name,
      description: patched(patch.description, base?.description, null),
      ...(await this.resource.columns(env, change)),
    };
  }

  async #apply(call: Context, change: Change<Row, Patch>): Promise<Row | null> {
    const { kind } = this.resource;
    const columns = await this.#columns(call.env, change);
    const row = { ...change.stored, ...columns } as Row;
    if (row.name !== change.stored?.name && (await findNamed(call.env.DB, kind, row))) {
      const message = `another ${kind.noun} is named "${row.name}"; choose another name`;
      throw fieldRefusal(409, "name_in_use", [{ path: ["name"], message }]);
    }
    return this.#write(call, change.stored, columns);
  }

  async #write(
    call: Context,
    stored: Row | null,
    columns: Partial<Row>,
    verb?: string,
  ): Promise<Row | null> {
    const { env, caller } = call;
    const { kind } = this.resource;
    await this.resource.beforeWrite?.(env, stored, columns);
    const edit = planEdit(kind, stored, columns);
    if (!edit) return stored;
    if (stored) this.resource.authorize?.(caller, stored, edit.after);
    const before = stored && this.#snapshot(call, stored);
    const change = describeChange(before, this.#snapshot(call, edit.after));
    const action = `${kind.noun}.${verb ?? change.verb}` as const;
    const entry = { ...change, actor: actorOf(caller), action, resource_id: edit.after.id };
    return (await saveEdit(env.DB, kind, edit, entry)) ? edit.after : null;
  }

  /** Publishes even if nothing changed: this may repeat a call that failed after its write. */
  async #publish(env: Env, round: () => Promise<Row | null>): Promise<Row> {
    const row = await untilWritten(round);
    await publishSettings(env);
    return row;
  }

  async #save(call: Context, round: () => Promise<Row | null>): Promise<Model> {
    return this.presentOne(call, await this.#publish(call.env, round));
  }
}
