import { withBody } from "../ingress/read-body";
import { receive, SOURCE_URL } from "../ingress/receive";
import type { Message } from "../model/message";
import { Refusal } from "../model/refusal";
import { invalidInput } from "../model/schemas/issues";
import { testSendInput, testSendSchema } from "../model/schemas/test-send";
import type { SourceAuth } from "../model/source-auth";
import { ALERTS_SOURCE_ID } from "../model/syntax/ids";
import { signAsProvider } from "../providers";
import { unsealOrNull } from "../store/sealing";
import { logAlone } from "../store/settings/audit";
import { SOURCES } from "../store/settings/kinds";
import { requireRow } from "../store/settings/read";
import { entryFor } from "./audit/actions";
import { type Route, route } from "./route";

function signed(auth: SourceAuth | null, message: Message, url: string): Message {
  try {
    return auth ? signAsProvider(auth, message, { now: Date.now(), url }) : message;
  } catch (error) {
    throw new Refusal(409, "cannot_sign", `${(error as Error).message}.`);
  }
}

/** `suffix` is a path, a query or both. */
function urlUnder(sourceUrl: string, suffix: string): URL {
  const url = new URL(sourceUrl + (/^[/?]|^$/.test(suffix) ? suffix : `/${suffix}`));
  if (!`${url.origin}${url.pathname}/`.startsWith(`${sourceUrl}/`))
    throw invalidInput("path", "must stay under the source's URL");
  return url;
}

/**
 * The webhook is signed here and handed straight to ingress, so neither secret nor signature
 * reaches the caller.
 */
export const testSendRoute: Route = route({
  method: "POST",
  path: "/sources/:id/test_send",
  summary: "Send this call's body to a source as a webhook, signed as its provider would",
  scope: "control:write",
  audited: true,
  query: testSendInput,
  streamsBody: true,
  response: testSendSchema,
  async handler(call) {
    const { env, request, url, params, waitUntil } = call;
    const { method, path, headers = {} } = call.query;
    const source = await requireRow(env.DB, SOURCES, params.id);
    if (source.id === ALERTS_SOURCE_ID)
      throw new Refusal(409, "built_in", `Only the gateway sends to "${source.name}".`);
    const target = urlUnder(`${url.origin}/in/${source.token}`, path);
    const address = target.origin + target.pathname;
    const body = await withBody(
      request,
      request.headers.get("content-length") ?? undefined,
      async (read) => read,
    );
    if (body === null)
      throw new Refusal(413, "body_too_large", "A webhook's body may have 10 MiB at most.");

    const head = {
      method,
      path: SOURCE_URL.exec(address)?.[3] || "/",
      query: target.search.slice(1),
    };
    const hasBody = method !== "GET" && method !== "HEAD";
    if (!hasBody && body.length > 0) throw invalidInput("method", `a ${method} has no body`);
    const draft = {
      ...head,
      headers: Object.fromEntries(new Headers(headers)),
      body,
    };
    const message = signed(unsealOrNull<SourceAuth>(env, source.auth), draft, address);
    const webhook = new Request(message.query ? `${address}?${message.query}` : address, {
      method,
      headers: { ...message.headers, "content-length": `${Buffer.byteLength(message.body)}` },
      body: hasBody ? message.body : null,
    });
    await logAlone(env.DB, entryFor("source.test_sent", call));
    const reply = await receive(
      webhook,
      SOURCE_URL.exec(webhook.url) ?? [],
      env,
      {
        waitUntil,
      } as ExecutionContext,
      true,
    );
    const text = await reply.text();
    return {
      status: reply.status,
      body: text,
      request_id: /"request_id":"(req_\w+)"/.exec(text)?.[1] ?? null,
    };
  },
});
