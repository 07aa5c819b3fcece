import { URL_PARTS } from "./host-calls";

/**
 * Runs inside the sandbox, once, and defines the web APIs and the hash helpers. Parsing, encoding
 * and hashing are left to the runtime through `host`, so only the objects' state lives here.
 */
export const WEB_PRELUDE = `(host) => {
  "use strict";
  const { parse, stringify } = JSON;

  // Arguments cross as one JSON array, in which null stands for a buffer that is passed beside it.
  const call = (name, ...args) => {
    const buffers = args.filter((arg) => arg instanceof ArrayBuffer);
    const plain = args.map((arg) => (arg instanceof ArrayBuffer ? null : arg));
    const answer = host(name, stringify(plain), ...buffers);
    if (typeof answer !== "string") return new Uint8Array(answer);
    const { value, error, name: kind } = parse(answer);
    if (error === undefined) return value;
    const Type = { TypeError, RangeError }[kind];
    throw Type ? new Type(error) : Object.assign(new Error(error), { name: kind });
  };
  const bufferOf = (bytes) => {
    if (bytes instanceof ArrayBuffer) return bytes;
    if (!ArrayBuffer.isView(bytes)) throw new TypeError("Expected bytes, such as a Uint8Array");
    return bytes.buffer.slice(bytes.byteOffset, bytes.byteOffset + bytes.byteLength);
  };
  const dataOf = (data) => {
    if (typeof data === "string") return data;
    if (data instanceof ArrayBuffer || ArrayBuffer.isView(data)) return bufferOf(data);
    throw new TypeError("Expected a string or bytes");
  };
  const textOf = (value) => String(value).toWellFormed();

  let link, reload;
  class URLSearchParams {
    #pairs;
    #changed;
    static {
      link = (params, changed) => (params.#changed = changed);
      reload = (params, search) => (params.#pairs = call("parseParams", search));
    }
    constructor(init = "") {
      if (typeof init !== "object" || init === null) {
        reload(this, textOf(init));
        return;
      }
      this.#pairs = Array.from(init[Symbol.iterator] ? init : Object.entries(init), (pair) => {
        if (typeof pair !== "object" || pair.length !== 2)
          throw new TypeError("Each pair must be a name and a value");
        return [textOf(pair[0]), textOf(pair[1])];
      });
    }
    #matcher(name, value) {
      const [key, wanted] = [textOf(name), value === undefined ? value : textOf(value)];
      return (pair) => pair[0] === key && (wanted === undefined || pair[1] === wanted);
    }
    get size() { return this.#pairs.length; }
    get(name) { return this.#pairs.find(this.#matcher(name))?.[1] ?? null; }
    getAll(name) { return this.#pairs.filter(this.#matcher(name)).map((pair) => pair[1]); }
    has(name, value) { return this.#pairs.some(this.#matcher(name, value)); }
    append(name, value) {
      this.#pairs.push([textOf(name), textOf(value)]);
      this.#changed?.();
    }
    delete(name, value) {
      const matches = this.#matcher(name, value);
      this.#pairs = this.#pairs.filter((pair) => !matches(pair));
      this.#changed?.();
    }
    set(name, value) {
      const matches = this.#matcher(name);
      const first = this.#pairs.find(matches);
      if (!first) return this.append(name, value);
      first[1] = textOf(value);
      this.#pairs = this.#pairs.filter((pair) => pair === first || !matches(pair));
      this.#changed?.();
    }
    sort() {
      this.#pairs.sort(([a], [b]) => (a < b ? -1 : a > b ? 1 : 0));
      this.#changed?.();
    }
    *entries() { for (let n = 0; n < this.#pairs.length; n++) yield [...this.#pairs[n]]; }
    *keys() { for (const [name] of this) yield name; }
    *values() { for (const [, value] of this) yield value; }
    [Symbol.iterator]() { return this.entries(); }
    forEach(visit, self) { for (const [name, value] of this) visit.call(self, value, name, this); }
    toString() { return call("formatParams", this.#pairs); }
  }

  class URL {
    #parts;
    #params;
    static {
      for (const part of ${JSON.stringify(URL_PARTS)}) {
        Object.defineProperty(this.prototype, part, {
          get() { return this.#parts[part]; },
          set(value) {
            this.#change(part, textOf(value));
            if (this.#params) reload(this.#params, this.search);
          },
        });
      }
    }
    static parse(url, base) {
      try { return new URL(url, base); } catch { return null; }
    }
    static canParse(url, base) { return URL.parse(url, base) !== null; }
    constructor(url, base) {
      this.#parts = call("parseUrl", textOf(url), ...(base === undefined ? [] : [textOf(base)]));
    }
    #change(part, value) { this.#parts = call("changeUrl", this.href, part, value); }
    get origin() { return this.#parts.origin; }
    get searchParams() {
      if (!this.#params) {
        this.#params = new URLSearchParams(this.search);
        link(this.#params, () => this.#change("search", String(this.#params)));
      }
      return this.#params;
    }
    toString() { return this.href; }
    toJSON() { return this.href; }
  }

  class TextEncoder {
    get encoding() { return "utf-8"; }
    encode(text = "") { return call("encodeText", textOf(text)); }
  }

  class TextDecoder {
    constructor(label = "utf-8", { fatal, ignoreBOM } = {}) {
      this.encoding = call("encodingOf", String(label));
      this.fatal = Boolean(fatal);
      this.ignoreBOM = Boolean(ignoreBOM);
    }
    decode(bytes = new Uint8Array(), options) {
      if (options?.stream) throw new TypeError("TextDecoder cannot stream here");
      return call("decodeText", bufferOf(bytes), this.encoding, this.fatal, this.ignoreBOM);
    }
  }

  Object.assign(globalThis, {
    URL,
    URLSearchParams,
    TextEncoder,
    TextDecoder,
    atob: (text) => call("atob", String(text)),
    btoa: (text) => call("btoa", String(text)),
    sha256: (data, encoding = "hex") => call("sha256", dataOf(data), String(encoding)),
    hmac: (hash, key, data, encoding = "hex") =>
      call("hmac", String(hash), dataOf(key), dataOf(data), String(encoding)),
  });
}`;
