import type { Command } from "commander";
import { parseJson } from "../../model/syntax/json";
import { addBodyOptions, readJsonOption } from "../input";
import { printBytes } from "../terminal/output";
import { group, runs } from "./define";

export function registerApi(program: Command): void {
  const command = group(
    program,
    "api <method> <path>",
    "Call any route of the API",
    "api GET /metrics/prometheus",
    `api POST /project-api-keys --json '{"name":"ci","scopes":["control:write"]}'`,
  );
  runs(addBodyOptions(command), async (client, method, path) => {
    if (!/^[a-z]+$/i.test(method) || URL.canParse(path)) {
      throw new Error(
        "Give a method and a path, such as: fasthook api GET /sources. --url chooses the instance.",
      );
    }
    const json = await readJsonOption(command);
    if (json && /^(get|head)$/i.test(method))
      throw new Error(`A ${method} has no body. Put its parameters in the path: /events?limit=5`);
    const route = path.replace(/^\/?(v1\/)?/, "/");
    const { headers, body } = await client.send(method.toUpperCase(), route, { body: json?.value });
    const isAnswer =
      headers["content-type"]?.includes("json") &&
      !headers["content-disposition"] &&
      body.length > 0;
    return isAnswer ? parseJson(body.toString()) : printBytes(body);
  });
}
