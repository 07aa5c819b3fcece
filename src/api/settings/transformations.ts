import type { Env } from "../../env";
import { invalidInput } from "../../model/schemas/issues";
import { namedListInput } from "../../model/schemas/resource";
import {
  type Transformation,
  type TransformationPatch,
  transformationInput,
  transformationPatch,
  transformationSchema,
} from "../../model/schemas/transformations";
import { REDACTED } from "../../model/settings";
import { connectionsThatMayRun } from "../../routing/guards";
import { unsealOrNull } from "../../store/sealing";
import { TRANSFORMATIONS, type TransformationRow } from "../../store/settings/kinds";
import { connectionsRunning } from "../../store/settings/read";
import { removeTransformation } from "../../store/settings/remove";
import { requireEmptySpool } from "../../upkeep/spool-drain";
import type { Route } from "../route";
import { Crud } from "./crud";
import { type Change, inUse, namedModel } from "./resource";
import { reviseSealed, unredacted } from "./secrets";

export type ScriptEnv = Record<string, string>;

export const unredactedEnv = (given: ScriptEnv, stored: ScriptEnv | null): ScriptEnv =>
  Object.fromEntries(
    Object.entries(given).map(([name, value]) => [
      name,
      unredacted(`env.${name}`, value, stored?.[name]),
    ]),
  );

async function columns(
  env: Env,
  { patch, stored, base }: Change<TransformationRow, TransformationPatch>,
): Promise<Partial<TransformationRow>> {
  const { code, env: given } = patch;
  if (code !== undefined && code !== stored?.code) {
    const { checkScript } = await import("../../rules/sandbox");
    const problem = await checkScript(code);
    if (problem) throw invalidInput("code", problem);
    if (!code.includes("addHandler"))
      throw invalidInput("code", 'must call addHandler("transform", (request) => request)');
  }
  const revise = (before: ScriptEnv | null): ScriptEnv | null =>
    given && Object.keys(given).length > 0 ? unredactedEnv(given, before) : null;
  return {
    code: code ?? stored?.code,
    env:
      base && given === undefined ? base.env : reviseSealed(env, stored?.env ?? null, true, revise),
  };
}

function transformationModel(env: Env, row: TransformationRow): Transformation {
  const names = Object.keys(unsealOrNull<ScriptEnv>(env, row.env) ?? {});
  return {
    ...namedModel(row),
    code: row.code,
    env: Object.fromEntries(names.map((name) => [name, REDACTED])),
  };
}

export const transformationRoutes: Route[] = new Crud<
  TransformationRow,
  TransformationPatch,
  Transformation
>({
  kind: TRANSFORMATIONS,
  input: transformationInput,
  patch: transformationPatch,
  schema: transformationSchema,
  listInput: namedListInput,
  columns,
  async remove({ env }, { row, entry }) {
    const users = await connectionsRunning(env.DB, row.id);
    if (users.length > 0)
      throw inUse("transformation", row.name, users, "Take it out of the rules first.");
    await requireEmptySpool(env);
    const behind = await connectionsThatMayRun(env, row.id);
    if (behind.length > 0) {
      const advice = "Webhooks from before the rules changed still need it. Try again shortly.";
      throw inUse("transformation", row.name, behind, advice);
    }
    return removeTransformation(env.DB, row, entry);
  },
  show: ({ env }, row) => transformationModel(env, row),
}).routes();
