import { createHmac } from "node:crypto";
import { describe, expect, test } from "vitest";
import { api, call, newRoute } from "../../support/gateway";
import { startReceiver } from "../../support/receiver";

const signedBy = (more) => ({
  auth_type: "CUSTOM_SIGNATURE",
  auth: { header_name: "X-Sig", secret: "made-up", ...more },
});
const batch = { max_events: 1, max_wait: 0 };

describe.concurrent("fixed headers and signatures", () => {
  test.each([{}, { batch }])("fixed headers replace the sender's, with %j", async (more) => {
    const route = await newRoute({ config: { headers: { "X-Env": "prod", "x-a": "1" }, ...more } });
    await route.send("a", { headers: { "x-env": "theirs" } });
    expect((await route.receiver.received())[0].headers).toMatchObject({
      "x-env": "prod",
      "x-a": "1",
    });
    const path = `/destinations/${route.destination.id}`;
    const edited = await api("PATCH", path, { config: { headers: { "x-b": "2" } } });
    expect(edited.config.headers).toEqual({ "x-b": "2" });
  });

  test.each([
    [{ headers: { Host: "a" } }, /headers\.Host.*sets itself/],
    [{ headers: { "a b": "a" } }, /header name/],
    [{ headers: { a: "1\r\nb: 2" } }, /line breaks/],
    [{ headers: { a: "1", A: "2" } }, /twice/],
    [{ headers: { Authorization: "Bearer a" } }, /belongs in config\.auth/],
    [{ headers: { "x-sig": "a" }, ...signedBy() }, /x-sig is set by auth_type/],
  ])("%j is refused", async (config, message) => {
    const url = "https://app.example";
    const { status, body } = await call("POST", "/destinations", {
      name: "a",
      config: { url, ...config },
    });
    expect([status, body.message]).toEqual([400, expect.stringMatching(message)]);
  });

  test.each([
    ["a small body", "é", {}, {}],
    ["a body in R2", "é".repeat(100_000), { algorithm: "sha512", encoding: "hex" }, {}],
    ["a batch", "{}", {}, { batch }],
  ])("a custom signature covers %s", async (_name, body, auth, more) => {
    const route = await newRoute({ config: { ...signedBy(auth), ...more } });
    await route.send(body, { headers: { "x-sig": "theirs" } });
    const [{ headers, bytes }] = await route.receiver.received();
    const hmac = createHmac(auth.algorithm ?? "sha256", "made-up").update(bytes);
    expect(headers["x-sig"]).toBe(hmac.digest(auth.encoding ?? "base64"));
  });

  test("a token server gets the audience, and its error code shows in the attempt", async () => {
    const body = JSON.stringify({ error: "access_denied", error_description: "made-up is wrong" });
    const server = await startReceiver({ status: 403, body });
    const auth = {
      auth_server: server.url,
      client_id: "a",
      client_secret: "made-up",
      audience: "api",
    };
    const route = await newRoute({ config: { auth_type: "OAUTH2_CLIENT_CREDENTIALS", auth } });
    await route.send();
    const { failure_message } = await route.event("FAILED");
    expect(failure_message).toMatch(/answered 403 \(access_denied\)$/);
    expect((await server.texts())[0]).toBe("grant_type=client_credentials&audience=api");
  });
});
