import type { Env } from "../env";
import { fetchOutside } from "../runtime/local-runtime";
import { type Answer, type Outbound, REPLY_BYTES, type Transport } from "./kinds/kind";

/** Deployed, `fetch` answers with these statuses where other runtimes throw. */
const CLOUDFLARE_CAUSES: Record<number, string> = {
  520: "the server's answer was empty or not HTTP",
  521: "the server refused the connection",
  522: "the connection timed out",
  523: "there is no route to the server",
  524: "the server took too long to answer",
  525: "the TLS handshake failed",
  526: "the server's TLS certificate is not valid",
  530: "the host name could not be resolved",
};

const FINAL_STATUS_LINE = /\nHTTP\/1\.[01] ([2-5]\d\d)/;

export function requestInit(
  { method, headers }: Outbound,
  content: Parameters<Transport>[1],
  signal: AbortSignal,
): RequestInit {
  // Given text, fetch would add a content type that the sender did not.
  const body =
    typeof content === "string" && !headers["content-type"]
      ? new TextEncoder().encode(content)
      : content;
  return { method, headers, body, signal, redirect: "manual" };
}

export const overHttp =
  (env: Env): Transport =>
  async (outbound, body, signal) => {
    let response: Response;
    try {
      response = await fetchOutside(env, outbound.url, requestInit(outbound, body, signal));
    } catch (error) {
      throw new Error(networkCause(error as Error));
    }
    return answerOf(response);
  };

export async function answerOf(response: Response): Promise<Answer> {
  const { status } = response;
  if (status < 200) return finalAnswerOf(response);
  const retryAfter = response.ok ? null : response.headers.get("retry-after");
  const body = await beginningOf(response);
  const cause = CLOUDFLARE_CAUSES[status];
  return { status, retryAfter, body: cause ? `Cloudflare reports that ${cause}.\n${body}` : body };
}

/** Two of the runtime's messages do not say what failed. It writes the detail to its log. */
export function networkCause({ message }: Error): string {
  if (message.startsWith("Network connection lost"))
    return "The server refused the connection, or closed it without an answer";
  if (!message.startsWith("internal error")) return message;
  return `The host could not be reached. The gateway's log says why (${message})`;
}

/**
 * workerd takes an interim 100, 102 or 103 for the answer, and gives the rest of the connection as
 * its body. The real status is in there.
 */
async function finalAnswerOf(interim: Response): Promise<Answer> {
  let [text, size] = ["\n", 0];
  for await (const chunk of interim.body ?? []) {
    // Only a line that the last chunk cut off is looked at again.
    text = text.slice(-"\nHTTP/1.1 200".length) + Buffer.from(chunk).toString();
    size += chunk.byteLength;
    const line = FINAL_STATUS_LINE.exec(text);
    if (line) {
      const body = text.slice(line.index + 1, line.index + REPLY_BYTES);
      return { status: Number(line[1]), retryAfter: null, body };
    }
    if (size > REPLY_BYTES) break;
  }
  throw new Error(`The server sent an interim ${interim.status} and no final answer`);
}

/** The status has decided the attempt, so a reply that breaks off only comes out shorter. */
export async function beginningOf(response: Response): Promise<string> {
  const length = response.headers.get("content-length");
  const isShort = length !== null && Number(length) <= REPLY_BYTES;
  if (isShort && !response.headers.has("content-encoding")) return response.text().catch(() => "");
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
