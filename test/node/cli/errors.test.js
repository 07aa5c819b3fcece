import { statSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { useGateway } from "../support/gateway.js";

const gateway = useGateway();

async function failure(line, options) {
  const { code, out, err } = await gateway.run(line, options);
  expect({ code, out, lines: err.trimEnd().split("\n").length }, err).toEqual({
    code: 1,
    out: "",
    lines: 1,
  });
  return err;
}

test.each([
  ["events get evt_missing", "evt_missing"],
  ["events list --source-id nobody", 'no source "nobody"'],
  ["events list --status broken", "status"],
  ["events list --api-key fhp_wrong", "refused the API key from --api-key"],
  ["events list --url hooks.example.com", "is not an instance's URL"],
  ["events list --profile ghost", 'There is no profile "ghost"'],
  ["events bulk-operations create", "filter"],
  ["sources create", "Nothing to send"],
  ["sources create --json []", "must be a JSON object"],
  ["sources create --json-file nowhere.json", "Cannot read nowhere.json: there is no such file"],
  ["requests list --q anna --q bob", "--q takes one value, and was given twice"],
  ["requests list --is-retry true --is_retry false", "--is-retry takes one value"],
  ["sources list --url ", "--url must not be empty"],
  ["serve --host ", "--host must not be empty"],
  ["serve --profile prod", "serve does not take --profile"],
  ["deploy acme --dry-run --url http://127.0.0.1:9", "deploy does not take --url"],
  ["export --output json", "export does not take --output"],
  ["sources list --url http://127.0.0.1:9/ui#key=k", "has no user, password, ? or #"],
  ["api GET /events --json {}", "has no body"],
  ["events bulk-operations create --status failed --dry-run --watch", "nothing to watch"],
  ["sources delete ..", '".." is not an id or a name'],
])("%s fails in one line", async (line, message) => {
  expect(await failure(line)).toContain(message);
});

test("a server that is not there, or is something else, gets one line", async () => {
  const stranger = await gateway.receiver();
  expect(await failure(`sources list --url ${stranger.url} --api-key k`)).toContain(
    "not as a FastHook Edge API does",
  );
  stranger.close();
  expect(await failure(`sources list --url ${stranger.url} --api-key k`)).toContain(
    `Cannot reach ${stranger.url} (ECONNREFUSED)`,
  );
});

test("bodies are read as people save them, and a broken one gets its line", async () => {
  gateway.write("saved.json", '\ufeff\r\n{\r\n\r\n\t"name": "Café Zürich"\r\n}\r\n\r\n');
  expect((await gateway.json("sources create --json-file saved.json")).name).toBe("Café Zürich");
  expect(
    (await gateway.json("sources create --json-file -", { input: '{"name":"piped"}' })).name,
  ).toBe("piped");
  gateway.write("broken.json", '{\r\n  "name": "a",\r\n  "type": STRIPE\r\n}');
  expect(await failure("sources create --json-file broken.json")).toContain(
    "broken.json is not valid JSON: line 3, column 11",
  );
  gateway.write("latin.json", Buffer.from('{"name":"é"}', "latin1"));
  expect(await failure("sources create --json-file latin.json")).toContain("is not UTF-8");
});

test("the order is flags, environment, default profile, local instance", async () => {
  const config = (line, env) => gateway.json(`config${line}`, { env });
  expect(await config("")).toMatchObject({ url: gateway.url, url_from: "the local instance" });
  await gateway.json(`login --url ${gateway.url}/v1/`, { input: `${gateway.key}\n` });
  expect(statSync(join(gateway.folder, "config/fasthook-edge/profiles.json")).mode & 0o777).toBe(
    0o600,
  );
  expect(await config("")).toMatchObject({
    url: gateway.url,
    api_key_from: 'the profile "default"',
  });
  const env = { FASTHOOK_URL: gateway.url, FASTHOOK_API_KEY: "k" };
  expect(await config("", env)).toMatchObject({
    url_from: "FASTHOOK_URL",
    api_key_from: "FASTHOOK_API_KEY",
  });
  expect(await config(` --url ${gateway.url} --api-key j`, env)).toMatchObject({
    url_from: "--url",
    api_key_from: "--api-key",
  });
  expect(JSON.stringify(await config(""))).not.toContain(gateway.key);
  await gateway.json("logout");
  expect((await config("")).profiles).toEqual([]);
});

test("a saved or local key goes to no other URL, and a wrong key is not saved", async () => {
  const other = await gateway.receiver();
  await gateway.json(`login --profile work --url ${gateway.url} --api-key ${gateway.key}`);
  expect(await failure(`sources list --profile work --url ${other.url}`)).toContain(
    "Pass --url or --profile",
  );
  expect(await failure("sources list", { env: { FASTHOOK_URL: other.url } })).toContain(
    "No API key for",
  );
  expect(other.calls).toEqual([]);
  await failure(`login --profile bad --url ${gateway.url} --api-key fhp_wrong`);
  expect((await gateway.json("config")).profiles).toEqual([{ name: "work", url: gateway.url }]);
});

test("--profile beats the environment, for its URL and its key", async () => {
  const other = await gateway.receiver();
  const env = { FASTHOOK_URL: other.url, FASTHOOK_API_KEY: "fhp_other" };
  await gateway.json(`login --profile dev --url ${gateway.url}`, { env, input: gateway.key });
  expect(await gateway.json("login --profile dev", { env, input: gateway.key })).toMatchObject({
    url: gateway.url,
  });
  await gateway.json("sources create --name for-dev --profile dev", { env });
  expect((await gateway.api("GET", "/sources?name=for-dev")).count).toBe(1);
  expect(other.calls).toEqual([]);
});

test("help lists the API's filters, with examples", async () => {
  const { out } = await gateway.run("events list --help");
  const { parameters } = (await gateway.api("GET", "/openapi.json")).paths["/events"].get;
  for (const { name } of parameters) expect(out).toContain(`--${name.replaceAll("_", "-")} `);
  expect(out).toContain("Examples:");
});
