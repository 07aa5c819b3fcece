import { createHash, createHmac } from "node:crypto";
import { afterEach, expect, test, vi } from "vitest";
import { runScript } from "../../../src/rules/sandbox";
import { message } from "./support";

const run = (code, ...rest) => runScript({ code, env: {} }, message("{}"), ...rest);
const returning = (expression) =>
  `addHandler("transform", (request, context) => ({ body: [${expression}] }))`;
async function resultOf(expression, ...rest) {
  const result = await run(returning(expression), ...rest);
  return result.ok ? JSON.parse(result.message.body)[0] : result.error;
}

afterEach(() => vi.restoreAllMocks());

test.each([
  () => {
    const url = new URL("../b c?x=1&y=é#h", "https://u:p@Bücher.example:443/a/z/");
    return [url, url.origin, url.host, url.pathname, url.username, url.searchParams.get("y")];
  },
  () => {
    const url = new URL("https://a.example/?x=1&x=2&z=0");
    const params = url.searchParams;
    params.set("x", "a b");
    params.append("é", "&");
    params.delete("z");
    const before = url.href;
    url.search = "?q=1";
    url.port = 8080;
    return [before, `${url}`, [...params], params.size];
  },
  () => [URL.canParse("/a"), URL.canParse("/a", "https://a.example"), URL.parse("nope")],
  () => {
    const params = new URLSearchParams("?b=2&a=1&b=1&c=%zz+");
    params.sort();
    params.delete("b", 1);
    const seen = [];
    params.forEach((value, name) => void seen.push(name + value));
    return [seen, [...params.keys()], [...params.values()], params.getAll("b"), params.get("no")];
  },
  () =>
    [{ a: 1, b: null }, [["a", "\ud800"]], new Map([["k", 2]]), new URLSearchParams("a=1")].map(
      (init) => new URLSearchParams(init).toString(),
    ),
  () => [[...new TextEncoder().encode("é\0😀\ud800")], new TextEncoder().encode().length],
  () => {
    const bytes = new Uint8Array([0xef, 0xbb, 0xbf, 0x41, 0, 0xf6]);
    const latin1 = new TextDecoder("latin1");
    return [new TextDecoder().decode(bytes), latin1.decode(bytes.subarray(5)), latin1.decode()];
  },
  () => [btoa("\0\xff?"), atob(" AP8/ "), btoa(12)],
  () =>
    [
      () => new URL("nope"),
      () => btoa("€"),
      () => atob("!"),
      () => new TextDecoder("nope"),
      () => new TextDecoder("utf-8", { fatal: true }).decode(new Uint8Array([255])),
      () => new URLSearchParams([["a"]]),
    ].map((attempt) => {
      try {
        return attempt();
      } catch (error) {
        return error.name;
      }
    }),
])("the web APIs act as the runtime's own (%#)", async (use) => {
  expect(await resultOf(`(${use})()`)).toEqual(JSON.parse(JSON.stringify(use())));
});

test("hashes take text or bytes, and give any encoding", async () => {
  const key = createHmac("sha256", "k").update("é").digest();
  expect(
    await resultOf(`[sha256("é"), sha256(new Uint8Array([0, 255]), "base64"),
      hmac("sha512", hmac("sha256", "k", "é", "bytes"), new Uint8Array([1]), "base64url")]`),
  ).toEqual([
    createHash("sha256").update("é").digest("hex"),
    createHash("sha256")
      .update(new Uint8Array([0, 255]))
      .digest("base64"),
    createHmac("sha512", key)
      .update(new Uint8Array([1]))
      .digest("base64url"),
  ]);
  expect(await resultOf('hmac("sha3", "k", "a")')).toMatch(/hash must be one of.*\(line 1\)/);
  expect(await resultOf("sha256({})")).toMatch(/string or bytes/);
});

test("with the clock frozen, a loop of hashes ends, and cannot be caught", async () => {
  vi.spyOn(Date, "now").mockReturnValue(0);
  const loop = "const bytes = new Uint8Array(1e6); for (;;) try { sha256(bytes); } catch {}";
  expect((await run(loop)).error).toBe("The transformation ran too long");
  expect(await resultOf('btoa("a")')).toBe("YQ==");
});

test("a script's own definitions of these names win", async () => {
  const code = `const URL = 1; function sha256() { return 2; } btoa = () => 3;
    ${returning("URL, sha256(), btoa()")}`;
  expect((await run(code)).message.body).toBe("[1,2,3]");
});

test("a script sees its connection, or null", async () => {
  const connection = { id: "web_1", name: "orders" };
  expect(await resultOf("context.connection", connection)).toEqual(connection);
  expect(await resultOf("context.connection")).toBeNull();
});
