import type { Credentials } from "../model/rpc/dispatch";
import type { DestinationAuth } from "../model/settings";
import { isJsonObject, type JsonObject, readJson } from "../model/syntax/json";
import { beginningOf, networkCause } from "./http";

type OAuth = Extract<DestinationAuth, { type: "OAUTH2_CLIENT_CREDENTIALS" }>;

const TOKEN_TIMEOUT_MS = 10_000;
const DEFAULT_LIFETIME_S = 3600;
/** How long a failure stands, and the least time between two token requests. */
const RETRY_MS = 1000;
/** A shorter secret would match ordinary text. */
const MIN_SECRET_LENGTH = 6;

const basic = (user: string, password: string): string =>
  Buffer.from(`${user}:${password}`).toString("base64");

const credentials = (name: string, value: string, ...secrets: string[]): Credentials => ({
  headers: { [name.toLowerCase()]: value },
  secrets: secrets.filter((secret) => secret.length >= MIN_SECRET_LENGTH),
});

function fixedCredentials(auth: DestinationAuth | null): Credentials {
  if (auth?.type === "CUSTOM_HEADER") return credentials(auth.header_name, auth.value, auth.value);
  if (auth?.type === "BEARER_TOKEN")
    return credentials("authorization", `Bearer ${auth.token}`, auth.token);
  if (auth?.type === "CUSTOM_SIGNATURE" || auth?.type === "AWS_SIGNATURE")
    return { headers: {}, secrets: [], signer: auth };
  if (auth?.type !== "BASIC_AUTH") return { headers: {}, secrets: [] };
  const encoded = basic(auth.username, auth.password);
  return credentials("authorization", `Basic ${encoded}`, encoded, auth.password);
}

/** Tries the client's id and secret in the header, as RFC 6749 asks, and then in the form. */
async function requestToken(auth: OAuth): Promise<{ token: string; lifetimeMs: number }> {
  const { client_id, client_secret, scope, audience } = auth;
  const post = (
    headers: Record<string, string>,
    fields: Record<string, string>,
  ): Promise<Response> =>
    fetch(auth.auth_server, {
      method: "POST",
      headers: { accept: "application/json", ...headers },
      body: new URLSearchParams({
        grant_type: "client_credentials",
        ...(scope && { scope }),
        ...(audience && { audience }),
        ...fields,
      }),
      redirect: "manual",
      signal: AbortSignal.timeout(TOKEN_TIMEOUT_MS),
    });
  const encoded = basic(encodeURIComponent(client_id), encodeURIComponent(client_secret));
  let response = await post({ authorization: `Basic ${encoded}` }, {});
  const codes = new Set<string>();
  const read = async (): Promise<JsonObject> => {
    const answer = readJson(await beginningOf(response));
    const fields = isJsonObject(answer) ? answer : {};
    // Only a code of RFC 6749's kind is shown, since a description may quote the secret.
    const { error } = fields;
    if (typeof error === "string" && /^[\w.-]{1,64}$/.test(error) && !error.includes(client_secret))
      codes.add(error);
    return fields;
  };
  if (response.status === 400 || response.status === 401) {
    await read();
    response = await post({}, { client_id, client_secret });
  }
  const { access_token, expires_in } = await read();
  const cause = codes.size > 0 ? ` (${[...codes].join(", ")})` : "";
  if (!response.ok) throw new Error(`its server answered ${response.status}${cause}`);
  if (typeof access_token !== "string" || !/^[!-~]+$/.test(access_token))
    throw new Error(`the answer has no access_token${cause}`);
  return { token: access_token, lifetimeMs: (Number(expires_in) || DEFAULT_LIFETIME_S) * 1000 };
}

/** A destination's credential headers, with its OAuth2 token cached and renewed. */
export class CredentialCache {
  #credentials: Credentials;
  #renewAt: number;
  #renewedAt = 0;

  constructor(readonly auth: DestinationAuth | null) {
    this.#credentials = fixedCredentials(auth);
    this.#renewAt = auth?.type === "OAUTH2_CLIENT_CREDENTIALS" ? 0 : Number.POSITIVE_INFINITY;
  }

  /** Null until `renew` has run. */
  get current(): Credentials | null {
    return Date.now() < this.#renewAt ? this.#credentials : null;
  }

  /** The receiver answered 401. */
  refused(): void {
    if (Number.isFinite(this.#renewAt))
      this.#renewAt = Math.min(this.#renewAt, this.#renewedAt + RETRY_MS / 10);
  }

  async renew(): Promise<void> {
    let validMs = RETRY_MS;
    try {
      const { token, lifetimeMs } = await requestToken(this.auth as OAuth);
      this.#credentials = credentials("authorization", `Bearer ${token}`, token);
      validMs = Math.max(RETRY_MS / 10, lifetimeMs - Math.min(lifetimeMs / 5, 60_000));
    } catch (error) {
      this.#credentials = {
        headers: {},
        secrets: [],
        failure: `No OAuth2 token: ${networkCause(error as Error)}`,
      };
    }
    this.#renewedAt = Date.now();
    this.#renewAt = this.#renewedAt + validMs;
  }
}
