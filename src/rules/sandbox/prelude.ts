export const SCRIPT_NAME = "transformation.js";
export const LOG_TYPES = ["debug", "log", "info", "warn", "error"] as const;
export const MAX_LOG_LINES = 100;
export const MAX_LINE_LENGTH = 2000;

/**
 * Runs inside the sandbox, once, before any script. It takes the host's functions, sets up the
 * globals, and returns the function that handles one event. A string that starts with `mark` stands
 * for a long integer.
 */
export const PRELUDE = String.raw`(mark, random, takeBody, log, fail, finish, finishWithBytes) => {
  "use strict";
  const { parse, stringify: nativeStringify } = JSON;

  const revive = (key, value) =>
    typeof value === "string" && value.startsWith(mark) ? BigInt(value.slice(mark.length)) : value;
  let marks = 0;
  function markInteger() {
    marks++;
    return mark + this + mark;
  }
  const stringify = (value, replacer, space) => {
    if (typeof replacer === "function" || BigInt.prototype.toJSON)
      return nativeStringify(value, replacer, space);
    const before = marks;
    BigInt.prototype.toJSON = markInteger;
    try {
      const text = nativeStringify(value, replacer, space);
      return marks === before ? text : text.replaceAll('"' + mark, "").replaceAll(mark + '"', "");
    } finally {
      BigInt.prototype.toJSON = undefined;
    }
  };

  const show = (value) => {
    if (typeof value !== "object" || value === null || value instanceof Error) return String(value);
    try {
      return stringify(value);
    } catch {
      return "[object]";
    }
  };
  const line = (text) => nativeStringify(text.slice(0, ${MAX_LINE_LENGTH}));
  const report = (error) => {
    const place = /${SCRIPT_NAME}:(\d+)/.exec(error?.stack);
    fail(line(show(error) + (place ? " (line " + place[1] + ")" : "")));
  };

  let lines = 0;
  globalThis.console = {};
  for (const type of ${JSON.stringify(LOG_TYPES)}) {
    console[type] = (...values) => {
      if (lines++ <= ${MAX_LOG_LINES}) log(type, line(values.map(show).join(" ")));
    };
  }

  let handler;
  globalThis.addHandler = (type, callback) => {
    if (type !== "transform" || typeof callback !== "function") {
      throw new TypeError('addHandler takes "transform" and a function');
    }
    handler = callback;
  };
  globalThis.process = { env: {} };
  JSON.stringify = stringify;
  // The engine's own generator would restart from the snapshot for every event.
  Math.random = random;

  const lower = (name) => (typeof name === "string" ? name.toLowerCase() : name);
  const anyCase = {
    get: (target, name) => target[name] ?? target[lower(name)],
    set: (target, name, value) => Reflect.set(target, lower(name), value),
    has: (target, name) => lower(name) in target,
    deleteProperty: (target, name) => delete target[lower(name)],
  };
  let plainHeaders, anyCaseHeaders;

  const deliver = (result) => {
    if (typeof result !== "object" || result === null || result.body === undefined) {
      return fail(line("The handler must return the request, with a body (null for none)"));
    }
    const { method, path, query, headers, body } = result;
    const plain = headers === anyCaseHeaders ? plainHeaders : headers;
    const head = stringify({ method, path, query, headers: plain });
    if (body instanceof Uint8Array) return finishWithBytes(head, body.slice().buffer);
    const json = stringify(body);
    if (json === undefined) return fail(line("The returned body cannot be written as JSON"));
    finish(head, json);
  };

  // The text is freed on return, which leaves more room for a large body.
  const readBody = (hasLongIntegers) => {
    const body = takeBody();
    if (typeof body !== "string") return new Uint8Array(body);
    return parse(body, hasLongIntegers ? revive : undefined);
  };

  return (script, input, hasLongIntegers) => {
    try {
      const { request, context } = parse(input);
      plainHeaders = request.headers;
      request.headers = anyCaseHeaders = new Proxy(plainHeaders, anyCase);
      request.body = readBody(hasLongIntegers);
      process.env = context.env;
      script();
      if (!handler) return fail(line('The code never called addHandler("transform", ...)'));
      const result = handler(request, context);
      if (result instanceof Promise) result.then(deliver).catch(report);
      else deliver(result);
    } catch (error) {
      report(error);
    }
  };
}`;
