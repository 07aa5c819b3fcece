// Preloaded into the CLI and wrangler. It plays DNS for the deployed Workers, and refuses every
// other outside host.
import { appendFileSync } from "node:fs";
import { Socket } from "node:net";

const { STAND_IN_URL, REFUSED_HOSTS_FILE } = process.env;

const realFetch = globalThis.fetch;
globalThis.fetch = (input, init) => {
  const { protocol, host, pathname, search } = new URL(input);
  return realFetch(
    protocol === "https:" ? `${STAND_IN_URL}/edge/${host}${pathname}${search}` : input,
    init,
  );
};

const realConnect = Socket.prototype.connect;
Socket.prototype.connect = function (...args) {
  const [options] = args.flat();
  if (options.host === "127.0.0.1") return realConnect.apply(this, args);
  appendFileSync(REFUSED_HOSTS_FILE, `${options.host}\n`);
  throw new Error(`Refused to connect to ${options.host}`);
};
