import { ContentType } from "@remix-run/headers/content-type";
import type { HeaderMap } from "../message";

const typeOf = (headers: HeaderMap): string => headers["content-type"] ?? "";

export const isForm = (headers: HeaderMap): boolean =>
  /^application\/x-www-form-urlencoded\b/i.test(typeOf(headers));

export const claimsJson = (headers: HeaderMap): boolean =>
  /^[^;]*[/+]json\s*(;|$)/i.test(typeOf(headers));

export function multipartBoundaryOf(headers: HeaderMap): string | undefined {
  const type = typeOf(headers);
  return /^multipart\/form-data\b/i.test(type) ? ContentType.from(type).boundary : undefined;
}

/** The declared charset, unless it is UTF-8 or a name that the Encoding Standard does not have. */
export function foreignCharsetOf(headers: HeaderMap): string | undefined {
  const type = typeOf(headers);
  // Nearly every webhook leaves here.
  if (!/charset=(?!utf-8$)/i.test(type)) return undefined;
  try {
    const { encoding } = new TextDecoder(ContentType.from(type).charset);
    return encoding === "utf-8" ? undefined : encoding;
  } catch {
    return undefined;
  }
}

/** Makes the headers fit a body that was decoded, and is now written as UTF-8. */
export function declareUtf8(headers: HeaderMap): void {
  if (!foreignCharsetOf(headers)) return;
  const type = ContentType.from(typeOf(headers));
  type.charset = "utf-8";
  headers["content-type"] = type.toString();
}

const MAX_FORM_FIELDS = 100_000;

/** Decided on the text, because millions of empty fields would exhaust the isolate's memory. */
export function hasTooManyFields(form: string): boolean {
  return (
    form.length > MAX_FORM_FIELDS && form.split("&", MAX_FORM_FIELDS + 1).length > MAX_FORM_FIELDS
  );
}
