// Cloudflare's limits on the Workers Paid plan. The local runtime enforces almost none of them.

export const MIB = 2 ** 20;

/** Requests and calls to D1, R2 or a Queue that one invocation or object may be waiting on. */
export const OPEN_CONNECTIONS = 6;
export const SUBREQUESTS_PER_INVOCATION = 10_000;
export const D1_CALLS_PER_INVOCATION = 1000;
/** Shared by all requests and objects of an isolate, with code and WebAssembly memory. */
export const ISOLATE_BYTES = 128 * MIB;
export const RPC_MESSAGE_BYTES = 32 * MIB;
/** A row, a string or a parameter, in D1 or in an object's own database. */
export const SQL_VALUE_BYTES = 2_000_000;
/** Fewer if the calls write. */
export const OBJECT_CALLS_PER_SECOND = 1000;
/** How long `waitUntil` keeps work alive after the response. */
export const WAIT_UNTIL_MS = 30_000;
