import { randomUUID } from "node:crypto";
import { Redis } from "ioredis";
import pg from "pg";

export const postgres = new pg.Pool({
  connectionString: process.env.POSTGRES_URL,
  max: 20,
  idleTimeoutMillis: 0,
});
export const redis = new Redis(process.env.REDIS_URL, {
  maxRetriesPerRequest: null,
  enableAutoPipelining: true,
});
redis.setMaxListeners(0);

/** By id. A real gateway would cache these, so they never leave memory. */
export const settings = new Map();

/** A prepared statement, as a function from its values to its rows. */
export const statement =
  (name, text) =>
  async (...values) =>
    (await postgres.query({ name, text, values })).rows;

/** A UUID that starts with the time, so that indexes grow at their ends. */
export const newId = () =>
  Date.now().toString(16).padStart(12, "0") + randomUUID().replaceAll("-", "").slice(12);
