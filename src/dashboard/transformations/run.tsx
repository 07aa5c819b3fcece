import type { ReactNode } from "react";
import type { Rule } from "../../model/rules";
import type { TransformationRun } from "../../model/trials";
import { call } from "../api/client";
import { Logs } from "../trace/attempts";
import { Code } from "../ui/code";

export interface Run {
  request: unknown;
  console: TransformationRun["console"];
}

export const runTransformation = (body: object): Promise<TransformationRun> =>
  call("PUT", "/transformations/run", body);

/** Takes a request through the transform rules among `rules`, as the connection would. */
export async function runTransformations(rules: Rule[], request: unknown): Promise<Run> {
  let run: Run = { request, console: [] };
  for (const rule of rules) {
    if (rule.type === "transform")
      run = await runTransformation({
        transformation_id: rule.transformation_id,
        request: run.request,
      });
  }
  return run;
}

export function RunResult({ run }: { run: Run }): ReactNode {
  return (
    <>
      <Code label="Result" value={run.request} />
      <Logs lines={run.console} />
    </>
  );
}
