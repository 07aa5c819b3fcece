/** What curl, or a proxy on the way, sets by itself. */
const TRANSPORT_HEADER = new RegExp(
  "^(host|content-length|connection|keep-alive|transfer-encoding|expect|accept-encoding|" +
    "cdn-loop|x-real-ip|x-forwarded-.*|cf-.*)$",
  "i",
);

/** Control characters would act on the terminal, and U+FFFD stands for bytes that were not text. */
const NOT_PASTEABLE = /[^\P{Cc}\n]|\uFFFD/u;
export const MAX_INLINE_BODY = 64 * 1024;

const shellQuote = (text: string): string => `'${text.replaceAll("'", "'\\''")}'`;

export const canInline = (body: string): boolean => !NOT_PASTEABLE.test(body);

export interface CurlRequest {
  method: string;
  url: string;
  headers: Record<string, string>;
  body: { text: string } | { file: string };
}

/** A command for a POSIX shell. */
export function curlCommand({ method, url, headers, body }: CurlRequest): string {
  const lines = [`curl --globoff -X ${shellQuote(method)} ${shellQuote(url)}`];
  for (const [name, value] of Object.entries(headers)) {
    if (TRANSPORT_HEADER.test(name)) continue;
    const text = value.replace(/\p{Cc}/gu, " ").trim();
    // To curl, "name:" removes a header, and "name;" sends an empty one.
    lines.push(`-H ${shellQuote(text ? `${name}: ${text}` : `${name};`)}`);
  }
  if ("file" in body) lines.push(`--data-binary ${shellQuote(`@${body.file}`)}`);
  else if (body.text) lines.push(`--data-raw ${shellQuote(body.text)}`);
  return lines.join(" \\\n  ");
}
