// A Worker that uses as much of something as it is asked to, to show that the guard fires.
import { DurableObject } from "cloudflare:workers";

const times = (n, act) => Promise.all(Array.from({ length: n }, (_, position) => act(position)));

class Nested extends DurableObject {
  async descend(levels) {
    if (levels > 0) await this.env.CONNECTIONS.getByName(`${levels}`).descend(levels - 1);
  }

  query(text) {
    this.ctx.storage.sql.exec(
      "CREATE TABLE IF NOT EXISTS jobs (seq INTEGER PRIMARY KEY, job TEXT)",
    );
    this.ctx.storage.sql.exec(text);
  }
}

const uses = {
  connections(env, n) {
    const kinds = [
      () => fetch(env.QUEUE_URL, { method: "POST", body: '{"messages":[]}' }),
      () => env.DB.prepare("SELECT 1").all(),
      () => env.BUCKET.head("key"),
      () => env.WORK.sendBatch([]),
    ];
    return times(n, (position) => kinds[position % kinds.length]());
  },
  async d1Calls(env, n) {
    for (let made = 0; made < n; made++) await env.DB.prepare("SELECT 1").all();
  },
  subrequests: (env, n) => times(n, () => env.CONNECTIONS.getByName("first").descend(0)),
  depth: (env, n) => env.CONNECTIONS.getByName("first").descend(n - 2),
  parameters: (env, n) =>
    env.DB.prepare(`SELECT 1 IN (${Array(n).fill("?")})`)
      .bind(...Array(n).fill(1))
      .all(),
  statement: (env, n) => env.DB.prepare("SELECT 1".padEnd(n)).all(),
  string: (env, n) => env.DB.prepare("SELECT length(?)").bind("x".repeat(n)).all(),
  message: (env, n) => env.WORK.send("x".repeat(n)),
  batch: (env, n) =>
    env.DB.batch(Array(n).fill(env.DB.prepare("SELECT length(?)").bind("x".repeat(1e6)))),
  async memory(_, mebibytes) {
    const held = new Uint8Array(mebibytes * 2 ** 20).fill(1);
    await scheduler.wait(1500);
    return held.length;
  },
  query: (env, text) => env.DB.prepare(text).all(),
  objectQuery: (env, text) => env.CONNECTIONS.getByName("first").query(text),
};

export { Nested as ConnectionObject };
export default {
  async fetch(request, env) {
    const [what, amount] = await request.json();
    // workerd refuses some of these itself.
    await Promise.allSettled([uses[what](env, amount)]);
    return Response.json({});
  },
  async queue() {},
};
