import type { Env } from "../../env";
import type { PayloadAccess } from "../../history/redactions";
import { Viewer } from "../../history/viewer";
import { Refusal } from "../../model/refusal";
import { headOf } from "../../store/payloads";
import { loadPayloads, type PayloadKey } from "../../store/records/payloads";

/** The stored bytes, in a form that a browser saves and never renders. */
export async function download(
  env: Env,
  access: PayloadAccess,
  id: string,
  key: PayloadKey,
): Promise<Response> {
  const viewer = await Viewer.open(env, access);
  if (viewer.hidesBody(key)) {
    const message = `The source of ${id} redacts fields, so only the admin key can download it.`;
    throw new Refusal(403, "redacted", message);
  }
  const [payload] = await loadPayloads(env, [key]);
  const head = payload && headOf(payload);
  let body: BodyInit | null | undefined = null;
  if (payload?.object_key && !head?.secret) body = (await env.BUCKET.get(payload.object_key))?.body;
  else if (payload && head?.form !== "omitted")
    body = await viewer.view(payload, key, (message) => message.body);
  if (body === null || body === undefined)
    throw new Refusal(404, "payload_unavailable", `No body is stored for ${id}.`);
  return new Response(body, {
    headers: {
      "content-type": "application/octet-stream",
      "content-disposition": `attachment; filename="${id}"`,
    },
  });
}
