// Senders that declare a large body and then send next to none of it.
import { once } from "node:events";
import { connect } from "node:net";
import { expect, onTestFinished, test } from "vitest";
import { useGateway } from "../support/gateway.js";

const gateway = useGateway();

async function stalledUpload({ url }) {
  const { port, pathname } = new URL(url);
  const socket = connect(port, "127.0.0.1").on("error", () => {});
  onTestFinished(() => void socket.destroy());
  await once(socket, "connect");
  socket.write(`POST ${pathname} HTTP/1.1\r\nhost: a\r\ncontent-length: ${9 * 2 ** 20}\r\n\r\n{`);
  return socket;
}

test("stalled uploads hold no room that others need, and are given up with a 503", async () => {
  const [noisy, other] = [await gateway.route(), await gateway.route()];
  const sockets = await Promise.all(Array.from({ length: 8 }, () => stalledUpload(noisy.source)));
  const answers = sockets.map((socket) => once(socket, "data"));
  await other.post({ text: "x".repeat(2_000_000) });
  await other.events("SUCCESSFUL", 1);
  expect(sockets.map(({ bytesRead }) => bytesRead)).toEqual(sockets.map(() => 0));
  for (const [answer] of await Promise.all(answers)) expect(`${answer}`).toMatch(/^HTTP\/1.1 503/);
});
