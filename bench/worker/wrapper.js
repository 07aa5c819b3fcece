// The entry module of a wrapped instance. It is copied beside the built Worker, whose own entry becomes gateway.js.
import { wrapBindings } from "./bindings.js";
import gateway, * as built from "./gateway.js";
import { meter, meterStorage, readMeter } from "./meter.js";

const wrapObject = (Base) =>
  class extends Base {
    constructor(ctx, env) {
      if (env.BENCH.isMetered) meterStorage(ctx.storage);
      super(ctx, wrapBindings(env));
    }

    alarm() {
      meter.objectCalls++;
      return super.alarm();
    }

    ringAlarm() {
      return this.alarm();
    }
  };

export const ConnectionObject = wrapObject(built.ConnectionObject);
export const DestinationObject = wrapObject(built.DestinationObject);
export const UpkeepObject = wrapObject(built.UpkeepObject);

const controls = {
  meter: readMeter,
  sql: ({ text }, env) => env.DB.prepare(text).all(),
  ringAlarm: ({ connectionId }, env) => env.CONNECTIONS.getByName(connectionId).ringAlarm(),

  consume(body, env, ctx) {
    meter.workerRequests++;
    return gateway.queue({ messages: [{ body }] }, wrapBindings(env), ctx);
  },

  cron({ variables, skipsPauses }, env, ctx) {
    meter.workerRequests++;
    return gateway.scheduled(
      { cron: skipsPauses ? "" : "* * * * *" },
      { ...wrapBindings(env), ...variables },
      ctx,
    );
  },
};

async function control(name, request, env, ctx) {
  try {
    return Response.json((await controls[name](await request.json(), env, ctx)) ?? null);
  } catch (error) {
    return new Response(error.stack, { status: 500 });
  }
}

export default {
  fetch(request, env, ctx) {
    // The benchmark's own polling is neither slowed nor billed.
    if (request.method === "GET") return gateway.fetch(request, env, ctx);
    const [, name] = request.url.split("/__bench/");
    if (name) return control(name, request, env, ctx);
    meter.workerRequests++;
    return gateway.fetch(request, wrapBindings(env), ctx);
  },

  /** The local runtime's tick is thirty times as frequent as cron. */
  scheduled() {},
};
