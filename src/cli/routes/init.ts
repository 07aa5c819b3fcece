import { parse } from "yaml";
import { DEFAULT_RETRY_RULE } from "../../model/default-retry";
import { PROVIDERS } from "../../model/provider-table";
import { DEFAULT_MAX_DEDUP_WINDOW_MS } from "../../model/rule-limits";
import { wordInput } from "../../model/schemas/common";
import { urlInput } from "../../model/schemas/resource";
import { SOURCE_TYPES, type SourceType } from "../../model/schemas/sources";
import { stringifyJson } from "../../model/syntax/json";
import { print, safeLine } from "../terminal/output";
import { schemaComment, writeNewFiles } from "./new-files";
import { escapeReferences } from "./references";

export interface InitOptions {
  provider: string;
  to: string;
  force?: boolean;
}

function starter(type: SourceType, url: string): { text: string; variables: string[] } {
  const provider = type === "WEBHOOK" ? undefined : PROVIDERS[type];
  const name = provider ? type.toLowerCase().replaceAll("_", "-") : "webhooks";
  const keys = provider ? ["secret", ...provider.needs] : [];
  const variables = keys.map((key) => `${type}_${key.toUpperCase()}`);
  const auth = keys.map((key, index) => `        ${key}: \${${variables[index]}}\n`).join("");
  const source = provider
    ? `    type: ${type}\n    config:\n      auth:\n${auth}`
    : "    # Anyone with its URL can post. To verify senders, set type or config.auth_type.\n";
  const deduplicate = provider?.eventId
    ? `      # A repeat of the same event within an hour is dropped.
      - type: deduplicate
        window: ${DEFAULT_MAX_DEDUP_WINDOW_MS}
        include_fields: [${provider.eventId.map((path) => JSON.stringify(path)).join(", ")}]
`
    : "";
  const text = `sources:
  - name: ${name}
${source}
destinations:
  - name: app
    config:
      url: ${JSON.stringify(escapeReferences(url))}
      # After 10 failures in a row, events keep their retries and one is tried every 30 s.
      circuit_breaker: { failures: 10, cooldown: 30000 }

connections:
  - source: ${name}
    destination: app
    rules:
${deduplicate}      # The waits double, and add up to three days.
      - type: retry
        strategy: ${DEFAULT_RETRY_RULE.strategy}
        interval: ${DEFAULT_RETRY_RULE.interval}
        count: ${DEFAULT_RETRY_RULE.count}
`;
  return { text, variables };
}

export function init(file: string, { provider, to, force = false }: InitOptions): void {
  const type = wordInput(SOURCE_TYPES).safeParse(provider.replaceAll("-", "_"));
  if (!type.success) throw new Error(`--provider ${type.error.issues[0]?.message}`);
  const url = urlInput.safeParse(to);
  if (!url.success) throw new Error(`--to ${url.error.issues[0]?.message}`);

  const { text, variables } = starter(type.data, url.data);
  writeNewFiles(
    new Map([
      [
        file,
        /\.json$/i.test(file) ? `${stringifyJson(parse(text), 2)}\n` : schemaComment(file) + text,
      ],
    ]),
    force,
  );
  const next = variables.length ? `Set ${variables.join(" and ")}, then run` : "Next";
  print(safeLine(`${next}: fasthook apply ${file}`));
}
