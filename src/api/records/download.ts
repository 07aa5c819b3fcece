import type { Env } from "../../env";
import { Viewer } from "../../history/viewer";
import { Refusal } from "../../model/refusal";
import { loadParcels, type ParcelKey } from "../../store/parcels";
import { headOf } from "../../store/payloads";

/** The stored bytes, in a form that a browser saves and never renders. */
export async function download(env: Env, id: string, key: ParcelKey): Promise<Response> {
  const [parcel] = await loadParcels(env, [key]);
  const head = parcel && headOf(parcel);
  let body: BodyInit | null | undefined = null;
  if (parcel?.object_key && !head?.secret) body = (await env.BUCKET.get(parcel.object_key))?.body;
  else if (parcel && head?.form !== "omitted")
    body = await (await Viewer.open(env)).view(parcel, (message) => message.body);
  if (body === null || body === undefined)
    throw new Refusal(404, "payload_unavailable", `No body is stored for ${id}.`);
  return new Response(body, {
    headers: {
      "content-type": "application/octet-stream",
      "content-disposition": `attachment; filename="${id}"`,
    },
  });
}
