import { env } from "cloudflare:workers";
import { describe, expect, test } from "vitest";
import { unseal } from "../../../src/store/sealing";
import { signingSecrets } from "../../../src/store/settings/signing-secrets";
import { post } from "../../support/gateway";
import {
  api,
  newDestination,
  newSource,
  newTransformation,
  racedBy,
  storedAuth,
  storedRow,
  uniqueName,
} from "./client";

const REDACTED = "[redacted]";
const stripe = () => newSource({ type: "stripe", config: { auth: { secret: "first" } } });

describe("a source", () => {
  test("with a provider's type verifies, until auth_type is set to null", async () => {
    const { id, config } = await newSource({ type: "GITHUB" });
    expect(config).toMatchObject({
      auth_type: "PROVIDER_SIGNATURE",
      auth: { provider: "GITHUB", secret: null },
    });
    const after = async (body) => (await api("PATCH", `/sources/${id}`, body)).config.auth_type;
    expect(await after({ config: null })).toBe("PROVIDER_SIGNATURE");
    expect(await after({ config: { auth: null } })).toBe("PROVIDER_SIGNATURE");
    expect(await after({ config: { auth_type: null } })).toBeNull();
    expect(await after({ type: "GITHUB", description: "still off" })).toBeNull();
    expect(await after({ config: { auth: { secret: "s" } } })).toBe("PROVIDER_SIGNATURE");
    expect(await after({ type: "WEBHOOK" })).toBe("PROVIDER_SIGNATURE");
    expect(await storedAuth("sources", id)).toEqual({
      type: "PROVIDER_SIGNATURE",
      provider: "GITHUB",
      secret: "s",
    });
  });

  test("merges its auth, and starts afresh with another auth_type or provider", async () => {
    const { id } = await newSource({
      config: {
        auth_type: "HMAC",
        auth: { signature_header: "X-Sig", secret: "s", prefix: "v1=" },
      },
    });
    await api("PATCH", `/sources/${id}`, {
      config: { auth: { encoding: "BASE64", prefix: null } },
    });
    expect(await storedAuth("sources", id)).toEqual({
      type: "HMAC",
      signature_header: "X-Sig",
      secret: "s",
      algorithm: "sha256",
      encoding: "base64",
    });
    await api(
      "PATCH",
      `/sources/${id}`,
      { type: "STRIPE", config: { auth: { secret: REDACTED } } },
      400,
    );
    expect(
      (await api("PATCH", `/sources/${(await stripe()).id}`, { type: "GITHUB" })).config.auth
        .secret,
    ).toBeNull();
  });

  test.each([
    [{ config: { auth: { secret: "s" } } }, "config.auth_type"],
    [{ config: { auth_type: "PROVIDER_SIGNATURE" } }, "type"],
    [{ config: { auth_type: "API_KEY", auth: { header_name: "x-key" } } }, "config.auth.api_key"],
    [
      {
        config: { auth_type: "API_KEY", auth: { header_name: "x-key", api_key: "k", secret: "s" } },
      },
      "config.auth.secret",
    ],
    [{ type: "STRIPE", config: { auth: { secret: REDACTED } } }, "config.auth.secret"],
    [{ type: "STRIPE", config: { auth: { provider: "GITHUB" } } }, "config.auth.provider"],
    [{ type: "STRIPE", config: { auth: { verify_token: "t" } } }, "config.auth.verify_token"],
    [{ type: "WHATSAPP", config: { auth: { secret: "s" } } }, "config.auth.verify_token"],
    [
      { type: "DISCORD_EVENTS", config: { auth: { secret: "not a public key" } } },
      "config.auth.secret",
    ],
  ])("%j is refused for its %s", async (fields, field) => {
    expect(
      (await api("POST", "/sources", { name: uniqueName(), ...fields }, 400)).message.split(":")[0],
    ).toBe(field);
  });

  test("keeps each old secret for its own overlap, until a rotation without one", async () => {
    const config = { auth_type: "API_KEY", auth: { header_name: "x-key", api_key: "0" } };
    const source = await newSource({ config });
    const rotate = (secret, overlap, status) =>
      api("POST", `/sources/${source.id}/rotate_secret`, { secret, overlap }, status);
    const statusFor = async (key) => (await post(source, {}, { headers: { "x-key": key } })).status;
    const first = await rotate("1", 600_000);
    for (const secret of "2345") {
      const { previous_secret_expires_at } = await rotate(secret, 60_000);
      expect(previous_secret_expires_at).toBe(first.previous_secret_expires_at);
    }
    expect([await statusFor("0"), await statusFor("3")]).toEqual([200, 200]);
    expect((await rotate("6", 60_000, 409)).error).toBe("too_many_secrets");
    await rotate("6", 0);
    expect([await statusFor("0"), await statusFor("5"), await statusFor("6")]).toEqual([
      401, 401, 200,
    ]);
  });

  test("keeps its old secret through a rotation, until a secret is set outright", async () => {
    const path = `/sources/${(await stripe()).id}`;
    const rotated = await api("POST", `${path}/rotate_secret`, {
      secret: "second",
      overlap: 60_000,
    });
    await api("POST", `${path}/rotate_secret`, { secret: "second" });
    await api("PUT", "/sources", rotated);
    const until = Date.parse(rotated.previous_secret_expires_at);
    expect(until - Date.parse(rotated.updated_at)).toBeCloseTo(60_000, -3);
    expect(await storedAuth("sources", rotated.id)).toMatchObject({
      secret: "second",
      previous: [{ secret: "first", until }],
    });
    expect(
      (await api("PATCH", path, { config: { auth: { secret: "third" } } }))
        .previous_secret_expires_at,
    ).toBeNull();
    await api("POST", `/sources/${(await newSource()).id}/rotate_secret`, { secret: "s" }, 409);
  });
});

describe("a destination's credential", () => {
  const header = {
    auth_type: "CUSTOM_HEADER",
    auth: { header_name: "x-key", header_value: "stored" },
  };
  const oauth = {
    auth_type: "OAUTH2_CLIENT_CREDENTIALS",
    auth: { auth_server: "https://login.test/a", client_id: "c", client_secret: "stored" },
  };

  test.each([
    [header, { config: { url: "https://other.test/hook" } }],
    [header, { config: { url: "http://receiver.test/hook" } }],
    [header, { config: { url: "https://receiver.test:8443/hook", auth: { value: REDACTED } } }],
    [header, { type: "CLI" }],
    [header, { type: "MOCK_API", config: { url: null } }],
    [oauth, { config: { url: "https://other.test" } }],
    [oauth, { config: { auth: { auth_server: "https://login.test/b" } } }],
  ])("does not follow to another host: %#", async (config, change) => {
    const record = await newDestination(config);
    const edited = {
      ...record,
      ...change,
      config: {
        ...record.config,
        ...change.config,
        auth: { ...record.config.auth, ...change.config?.auth },
      },
    };
    expect((await api("PATCH", `/destinations/${record.id}`, change, 400)).error).toBe(
      "credential_required",
    );
    expect((await api("PUT", "/destinations", edited, 400)).error).toBe("credential_required");
    expect(await api("GET", `/destinations/${record.id}`)).toEqual(record);
  });

  test("stays through a change of path, and moves when it is given again or dropped", async () => {
    const { id } = await newDestination(header);
    await api("PATCH", `/destinations/${id}`, { config: { url: "https://RECEIVER.test:443/v2" } });
    expect((await storedAuth("destinations", id)).value).toBe("stored");
    await api("PATCH", `/destinations/${id}`, {
      config: { url: "https://other.test", auth: { header_value: "new" } },
    });
    expect(await storedAuth("destinations", id)).toEqual({
      type: "CUSTOM_HEADER",
      header_name: "x-key",
      value: "new",
    });
    await api("PATCH", `/destinations/${id}`, {
      config: { url: "https://third.test", auth_type: null },
    });
    expect(await storedAuth("destinations", id)).toBeNull();
  });

  test("that was set during a move is not taken along", async () => {
    const path = `/destinations/${(await newDestination()).id}`;
    await api(
      "PATCH",
      path,
      { config: { url: "https://other.test" } },
      400,
      racedBy(() => api("PATCH", path, { config: header })),
    );
  });
});

test("a transformation's env is replaced whole, and the placeholder keeps a value", async () => {
  const { id } = await newTransformation(undefined, { env: { A: "1", B: "2" } });
  expect(
    (await api("PATCH", `/transformations/${id}`, { env: { A: REDACTED, C: "3" } })).env,
  ).toEqual({
    A: REDACTED,
    C: REDACTED,
  });
  await api("PATCH", `/transformations/${id}`, { env: { constructor: REDACTED } }, 400);
  await api("PATCH", `/transformations/${id}`, { description: "env stays" });
  expect(unseal(env, (await storedRow("transformations", id)).env)).toEqual({ A: "1", C: "3" });
});

test("the signing secret is there from the start, and a change reaches destinations", async () => {
  const { id } = await newDestination({ auth_type: "FASTHOOK_SIGNATURE" });
  const { signing_secret: first } = await api("GET", "/project-secrets");
  const { signing_secret: second } = await api("POST", "/project-secrets/rotate");
  expect(await signingSecrets(env)).toMatchObject({
    secret: second,
    previous: [{ secret: first }],
  });
  expect(await api("PUT", "/project-secrets", { signing_secret: first })).toEqual({
    signing_secret: first,
    previous_secret_expires_at: null,
  });
  expect(await signingSecrets(env)).toEqual({ secret: first });
  expect(await storedRow("destinations", id)).toMatchObject({ version: 3, synced_version: 3 });
});

test("without its encryption key a source cannot be read, but can be replaced", async () => {
  const { id, name, url } = await stripe();
  const lost = { bindings: { FASTHOOK_ENCRYPTION_KEY: "another" } };
  expect((await api("GET", `/sources/${id}`, undefined, 503, lost)).error).toBe(
    "encryption_key_missing",
  );
  expect(
    (
      await api(
        "PUT",
        "/sources",
        { name, type: "STRIPE", config: { auth: { secret: "s" } } },
        200,
        lost,
      )
    ).url,
  ).toBe(url);
  await api("DELETE", `/sources/${id}`);
});
