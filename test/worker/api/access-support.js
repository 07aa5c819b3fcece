import { exportJWK, generateKeyPair, SignJWT } from "jose";
import { startReceiver } from "../../support/receiver";
import { api } from "./client";

export async function newSigningKey(alg = "RS256") {
  const { privateKey, publicKey } = await generateKeyPair(alg);
  const kid = crypto.randomUUID();
  return { alg, kid, privateKey, jwk: { ...(await exportJWK(publicKey)), kid } };
}

/** A stand-in for Cloudflare Access: a loopback key server, and tokens that it vouches for. */
export async function startAccess() {
  const [server, key] = [await startReceiver(), await newSigningKey()];
  const publish = (...keys) =>
    server.script({ body: JSON.stringify({ keys: keys.map(({ jwk }) => jwk) }) });
  await publish(key);
  const bindings = { ACCESS_TEAM_DOMAIN: server.url, ACCESS_AUD: "our-audience" };
  const token = (claims, { alg, kid, privateKey } = key) =>
    new SignJWT({ iss: server.url, aud: ["our-audience"], exp: Date.now() / 1000 + 60, ...claims })
      .setProtectedHeader({ alg, kid })
      .sign(privateKey);
  /** Options for `call`, as the dashboard's page would make it. */
  const as = (jwt, headers) => ({
    key: null,
    bindings,
    headers: { "cf-access-jwt-assertion": jwt, "x-fasthook-ui": "1", ...headers },
  });
  return { server, key, bindings, publish, token, as };
}

export const newMember = (...scopes) =>
  api("POST", "/members", { email: `${crypto.randomUUID()}@example.com`, scopes });
