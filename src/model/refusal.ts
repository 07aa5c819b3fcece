export type RefusalStatus = 400 | 401 | 403 | 404 | 409 | 412 | 413 | 503;

/**
 * A request that cannot be carried out, for a reason the caller should read. The API answers
 * `{error, message}`, and any `details` beside them.
 */
export class Refusal extends Error {
  constructor(
    readonly status: RefusalStatus,
    readonly code: string,
    message: string,
    readonly details: object = {},
  ) {
    super(message);
  }
}

export const notFound = (kind: string, id: string): Refusal =>
  new Refusal(404, "not_found", `There is no ${kind} "${id}".`);
