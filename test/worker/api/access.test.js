import { UnsecuredJWT } from "jose";
import { expect, test } from "vitest";
import { until } from "../../support/waiting";
import { newMember, newSigningKey, startAccess } from "./access-support";
import { api, call, newKey, ORIGIN, uniqueName } from "./client";

const me = (options, status = 200) => api("GET", "/auth/me", undefined, status, options);

test("a token names a member, in any letter case, who has their scopes until removed", async () => {
  const [access, { email }] = [await startAccess(), await newMember("control:write")];
  const options = access.as(await access.token({ email: email.toUpperCase() }));
  expect(await me(options)).toMatchObject({ type: "member", id: email, admin: false });
  const { id } = await api("POST", "/sources", { name: uniqueName() }, 200, options);
  const [{ actor }] = (await api("GET", `/audit?resource_id=${id}`)).models;
  expect(actor).toEqual({ type: "member", id: email, name: email });

  await api("POST", "/members", { email: ` ${email.toUpperCase()}`, scopes: ["audit:read"] }, 409);
  const headers = { "if-match": `"${(await api("GET", `/members/${email}`)).version}"` };
  await api("PATCH", `/members/${email}`, { scopes: ["control:read"] }, 200, { headers });
  await api("PATCH", `/members/${email}`, { scopes: ["audit:read"] }, 412, { headers });
  await api("DELETE", `/members/${email}`, undefined, 412, { headers });
  await api("DELETE", `/sources/${id}`, undefined, 403, options);
  await api("DELETE", `/members/${email}`);
  expect((await me(options, 403)).error).toBe("not_a_member");
  expect((await access.server.calls()).map(({ url }) => url)).toEqual(["/cdn-cgi/access/certs"]);
});

test("a token is refused for its audience, issuer, age, algorithm or key", async () => {
  const [access, { email }] = [await startAccess(), await newMember("control:read")];
  const [stranger, elliptic] = [await newSigningKey(), await newSigningKey("ES256")];
  await access.publish(access.key, elliptic);
  const publicKeyAsSecret = new TextEncoder().encode(access.key.jwk.n);
  for (const token of [
    await access.token({ email, aud: ["another-application"] }),
    await access.token({ email, iss: "https://other.cloudflareaccess.com" }),
    await access.token({ email, exp: Date.now() / 1000 - 60 }),
    await access.token({ email, exp: undefined }),
    await access.token({ email }, elliptic),
    await access.token({ email }, { ...access.key, alg: "HS256", privateKey: publicKeyAsSecret }),
    await access.token({ email }, { ...stranger, kid: access.key.kid }),
    await access.token({ email }, stranger),
    new UnsecuredJWT({ email, iss: access.server.url, aud: "our-audience" }).encode(),
    "not a token",
  ])
    await me(access.as(token), 401);
  await me(access.as(await access.token({ email })));
});

test("rotated keys are fetched when a token needs them, and a dropped key ends", async () => {
  const [access, { email }] = [await startAccess(), await newMember("control:read")];
  const [old, next] = [access.as(await access.token({ email })), await newSigningKey()];
  await me(old);
  await access.publish(next);
  const fresh = access.as(await access.token({ email }, next));
  await until(async () => (await call("GET", "/auth/me", undefined, fresh)).status === 200);
  await me(old, 401);
});

test.each([[{ status: 500 }], [{ drop: true }], [{ body: "<html>" }]])(
  "while the key server answers %j nobody is signed in, and keys still work",
  async (reply) => {
    const [access, { email }] = [await startAccess(), await newMember("control:read")];
    const options = access.as(await access.token({ email }));
    await access.server.script(reply);
    expect((await me(options, 503)).error).toBe("access_unavailable");
    await me({ ...options, key: undefined });
    await access.publish(access.key);
    await me(options);
  },
);

test("without both variables the header means nothing", async () => {
  const [access, { email }] = [await startAccess(), await newMember("control:read")];
  const options = access.as(await access.token({ email }));
  for (const name of Object.keys(access.bindings))
    await me({ ...options, bindings: { ...access.bindings, [name]: undefined } }, 401);
  expect(await access.server.calls()).toEqual([]);
});

test("a service token needs a key with it", async () => {
  const [access, { api_key, id }] = [await startAccess(), await newKey("control:read")];
  const options = access.as(await access.token({ common_name: "made-up.access" }));
  await me(options, 403);
  expect((await me({ ...options, key: api_key })).id).toBe(id);
});

test("another site's page cannot use a member's sign-in", async () => {
  const [access, { email }] = [await startAccess(), await newMember("control:write")];
  const [token, name] = [await access.token({ email }), uniqueName()];
  for (const headers of [
    { "x-fasthook-ui": "", "content-type": "text/plain" },
    { origin: "https://other.test" },
    { "sec-fetch-site": "cross-site" },
    { "sec-fetch-site": "same-site" },
  ]) {
    const { error } = await api("POST", "/sources", { name }, 403, access.as(token, headers));
    expect(error).toBe("cross_site_request");
  }
  await me(access.as(token, { origin: "https://other.test", upgrade: "websocket" }), 403);
  const own = { origin: ORIGIN, "sec-fetch-site": "same-origin" };
  await api("POST", "/sources", { name }, 200, access.as(token, own));
});
