import type { Env } from "../env";
import type { Body, Message } from "../model/message";
import { Refusal } from "../model/refusal";
import type { Data } from "../model/schemas/history";
import { type DestinationAuth, REDACTED } from "../model/settings";
import type { SourceAuth } from "../model/source-auth";
import { stringifyJson } from "../model/syntax/json";
import { credentialHeaders } from "../providers";
import { inflatesBeyond } from "../rules/body";
import { describeMessage } from "../rules/envelope";
import { hiddenWhole, redactMessage } from "../rules/redact";
import { BodyGone, headOf, INLINE_BYTES, type Payload, withMessage } from "../store/payloads";
import { type PayloadKey, payloadRuns } from "../store/records/payloads";
import { unseal } from "../store/sealing";
import { all, sql } from "../store/sql";
import { type PayloadAccess, Redactions } from "./redactions";

const ALWAYS_HIDDEN = ["authorization", "proxy-authorization", "cookie", "set-cookie"];
/** The one credential that travels in a body: Microsoft Graph's. */
const CLIENT_STATE = /("clientState"\s*:\s*")[^"\\]*(?:\\.[^"\\]*)*/g;
/** What one answer holds of bodies, as JSON, when it shows several. */
const LIST_BYTES = 8 * 2 ** 20;

/**
 * Payloads as the API may show them to a caller, and as that caller's search may see them: without
 * credentials, and without what redactions.ts keeps from them.
 */
export class Viewer {
  #listBytes = 0;

  private constructor(
    private readonly env: Env,
    private readonly hidden: string[],
    private readonly redactions: Redactions,
  ) {}

  /** A header that carries any source's or destination's credential is hidden everywhere. */
  static async open(env: Env, access: PayloadAccess): Promise<Viewer> {
    const rows = await all<{ kind: string; auth: string }>(
      env.DB,
      sql`SELECT 'source' AS kind, auth FROM sources WHERE auth IS NOT NULL
        UNION ALL SELECT 'destination', auth FROM destinations WHERE auth IS NOT NULL`,
    );
    const names = rows.flatMap(({ kind, auth: sealed }) => {
      if (kind === "source") return credentialHeaders(unseal<SourceAuth>(env, sealed));
      const auth = unseal<DestinationAuth>(env, sealed);
      return auth.type === "CUSTOM_HEADER" ? auth.header_name.toLowerCase() : [];
    });
    return new Viewer(
      env,
      [...new Set([...ALWAYS_HIDDEN, ...names])],
      await Redactions.open(env, access),
    );
  }

  /** Whether the caller may not have the body's own bytes. */
  hidesBody(key: PayloadKey): boolean {
    return (
      this.#hidesAll(key) || this.redactions.pathsOf(key.owner).some(({ part }) => part === "body")
    );
  }

  /** Without paths to go by, or in a script's output, nothing is known to be safe. */
  #hidesAll({ owner, payload_seq }: PayloadKey): boolean {
    const hasPaths = payload_seq === undefined && this.redactions.pathsOf(owner).length > 0;
    return this.redactions.hidesDerived(owner) && !hasPaths;
  }

  #shown(message: Message, key: PayloadKey, hasCredential: boolean): Message {
    if (this.#hidesAll(key)) return hiddenWhole(message);
    const headers = { ...message.headers };
    for (const name of this.hidden) if (Object.hasOwn(headers, name)) headers[name] = REDACTED;
    const body = hasCredential ? withoutCredential(message.body) : message.body;
    const paths = this.redactions.pathsOf(key.owner);
    const shown = { ...message, headers, body };
    return paths.length > 0 ? redactMessage(shown, paths) : shown;
  }

  /**
   * Null if the body is gone or sealed with a key that is gone, or if `admits` turns it down.
   * `admits` is for weighing: it sees the message as stored, before the work of redacting it.
   */
  async view<Result>(
    payload: Payload,
    key: PayloadKey,
    use: (message: Message) => Result,
    admits: (stored: Message) => boolean = () => true,
  ): Promise<Result | null> {
    try {
      return await withMessage(this.env, payload, (message, head) =>
        admits(message) ? use(this.#shown(message, key, head.secret === true)) : null,
      );
    } catch (error) {
      if (error instanceof BodyGone || error instanceof Refusal) return null;
      throw error;
    }
  }

  /** One of several: a body that is large once inflated is left out, as is any in a full answer. */
  async listed(payload: Payload, key: PayloadKey): Promise<Data> {
    const mayFit = payload.body !== null && this.#listBytes < LIST_BYTES;
    const data = await this.data(payload, key, mayFit ? INLINE_BYTES : null);
    if (!data.body_omitted) this.#listBytes += stringifyJson(data.body).length;
    return data;
  }

  /** With the body if it inflates to no more than `maxBytes`; never if that is null. */
  async data(payload: Payload, key: PayloadKey, maxBytes?: number | null): Promise<Data> {
    const head = headOf(payload);
    const fits = (stored: Message): boolean => !maxBytes || !inflatesBeyond(stored, maxBytes);
    const whole =
      maxBytes !== null &&
      head.form !== "omitted" &&
      (await this.view(payload, key, describeMessage, fits));
    if (whole) return { ...whole, body_size: payload.size, body_omitted: false };
    const headAlone = {
      ...payload,
      head: JSON.stringify({ ...head, secret: undefined }),
      body: "",
    };
    const described = (await this.view(headAlone, key, describeMessage)) as ReturnType<
      typeof describeMessage
    >;
    return {
      ...described,
      body: null,
      body_encoding: null,
      body_size: payload.size,
      body_omitted: true,
    };
  }
}

export type Show = "listed" | "whole";

/** The API's `data` for each key; null where there is no payload, or none for this caller. */
export async function dataOf(
  env: Env,
  access: PayloadAccess,
  keys: PayloadKey[],
  show: Show,
): Promise<(Data | null)[]> {
  if (keys.length === 0 || access === "none") return keys.map(() => null);
  const runs = payloadRuns(env, keys);
  let [viewer, { value: payloads }] = await Promise.all([Viewer.open(env, access), runs.next()]);
  const data: (Data | null)[] = [];
  for (; payloads; { value: payloads } = await runs.next()) {
    for (const payload of payloads) {
      const key = keys[data.length] as PayloadKey;
      data.push(
        payload &&
          (await (show === "whole" ? viewer.data(payload, key) : viewer.listed(payload, key))),
      );
    }
  }
  return data;
}

const withoutCredential = (body: Body): Body =>
  typeof body === "string" ? body.replace(CLIENT_STATE, `$1${REDACTED}`) : body;
