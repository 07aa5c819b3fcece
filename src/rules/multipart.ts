import { Buffer } from "node:buffer";
import { type MultipartPart, parseMultipart } from "@remix-run/multipart-parser";
import { type Body, type HeaderMap, MAX_BODY_BYTES } from "../model/message";
import { foreignCharsetOf, multipartBoundaryOf } from "../model/syntax/content-type";
import type { Json, JsonObject } from "../model/syntax/json";
import { sha256 } from "./hash";
import { groupByName, textOfBytes } from "./query";

/**
 * The fields of a `multipart/form-data` body, with an array for a repeated name. A file is
 * `{filename, content_type, size, sha256}`. Undefined for any other body, and for a broken one.
 */
export function multipartFields(plain: Body, headers: HeaderMap): JsonObject | undefined {
  const boundary = multipartBoundaryOf(headers);
  if (!boundary) return undefined;
  const bytes = typeof plain === "string" ? Buffer.from(plain) : plain;
  try {
    const parts = parseMultipart(bytes, { boundary, maxFileSize: MAX_BODY_BYTES });
    return groupByName(Array.from(parts, (part) => [part.name ?? "", fieldOf(part, headers)]));
  } catch {
    return undefined;
  }
}

function fieldOf(part: MultipartPart, headers: HeaderMap): Json {
  if (part.isText) {
    const charset = foreignCharsetOf(part.headers as HeaderMap) ?? foreignCharsetOf(headers);
    return textOfBytes(part.bytes, charset);
  }
  return {
    filename: part.filename ?? null,
    content_type: part.mediaType ?? null,
    size: part.size,
    sha256: sha256(part.bytes, "hex"),
  };
}
