import { connect } from "node:net";
import { onMessages } from "./messages.js";

/** One keep-alive connection, with one request on it at a time. */
export class Sender {
  #socket;
  #host;
  #pending;

  constructor(url) {
    const { hostname, port, host } = new URL(url);
    this.#host = host;
    this.#socket = connect(Number(port), hostname)
      .on("error", (error) => this.#pending?.reject(error))
      .on("close", () =>
        this.#pending?.reject(new Error("The connection closed without an answer")),
      );
    onMessages(this.#socket, (head) => this.#pending.resolve(Number(head.slice(9, 12))));
  }

  /** Resolves to the status. `headers` is whole lines, and `body` a list of buffers. */
  post(path, headers, body) {
    const socket = this.#socket;
    const length = body.reduce((total, part) => total + part.length, 0);
    return new Promise((resolve, reject) => {
      if (!socket.writable) throw new Error("The connection closed while it was idle");
      this.#pending = { resolve, reject };
      socket.cork();
      socket.write(
        `POST ${path} HTTP/1.1\r\nhost: ${this.#host}\r\nuser-agent: bench/1.0\r\n${headers}` +
          `content-type: application/json\r\ncontent-length: ${length}\r\n\r\n`,
      );
      for (const part of body) socket.write(part);
      socket.uncork();
    });
  }

  close() {
    this.#socket.destroy();
  }
}

/** workerd closes a connection that is idle for 5 s. */
const IDLE_MS = 2000;

/** As many connections as there are requests waiting for an answer. */
export class SenderPool {
  #idle = new Map();

  async use(origin, work) {
    if (!this.#idle.has(origin)) this.#idle.set(origin, []);
    const idle = this.#idle.get(origin);
    const { sender, timer } = idle.pop() ?? { sender: new Sender(origin) };
    clearTimeout(timer);
    const result = await work(sender);
    const retire = () => {
      idle.splice(idle.indexOf(entry), 1);
      sender.close();
    };
    const entry = { sender, timer: setTimeout(retire, IDLE_MS) };
    idle.push(entry);
    return result;
  }
}
