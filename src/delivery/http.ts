import { REPLY_BYTES, type Transport } from "./send";

export const overHttp: Transport = async ({ method, url, headers }, content, signal) => {
  // Given text, fetch would add a content type that the sender did not.
  const body =
    typeof content === "string" && !headers["content-type"]
      ? new TextEncoder().encode(content)
      : content;
  const response = await fetch(url, { method, headers, body, signal, redirect: "manual" });
  const retryAfter = response.ok ? null : response.headers.get("retry-after");
  return { status: response.status, retryAfter, body: await beginningOf(response) };
};

/** The status has decided the attempt, so a reply that breaks off or never ends only comes out shorter. */
export async function beginningOf(response: Response): Promise<string> {
  const length = response.headers.get("content-length");
  if (
    length !== null &&
    Number(length) <= REPLY_BYTES &&
    !response.headers.has("content-encoding")
  ) {
    return response.text().catch(() => "");
  }
  const chunks: Uint8Array[] = [];
  let size = 0;
  try {
    for await (const chunk of response.body ?? []) {
      chunks.push(chunk);
      size += chunk.byteLength;
      if (size >= REPLY_BYTES) break;
    }
  } catch {}
  return Buffer.concat(chunks).toString("utf8", 0, REPLY_BYTES);
}

/** For MOCK_API destinations. */
export const toNowhere: Transport = async (_outbound, body) => {
  if (body instanceof ReadableStream) await body.cancel();
  return { status: 200, retryAfter: null, body: '{"ok":true}' };
};
