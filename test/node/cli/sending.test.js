// Sending under `fasthook serve`, to receivers that the Worker tests cannot script.
import { once } from "node:events";
import { createServer } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { deflateSync } from "node:zlib";
import { expect, onTestFinished, test } from "vitest";
import { until, useGateway } from "../support/gateway.js";

const gateway = useGateway();

async function routeTo(handler, scheme = "http") {
  const server = createServer(handler);
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  const url = `${scheme}://127.0.0.1:${server.address().port}/`;
  return gateway.route({ destination: { config: { url, timeout: 10_000 } } });
}

const attemptOf = async ({ id }) =>
  (await gateway.api("GET", `/attempts?event_id=${id}`)).models[0];

test("interim answers are passed over, and the final status decides", async () => {
  const { post, events } = await routeTo((request, response) => {
    response.writeContinue();
    response.writeProcessing();
    response.writeEarlyHints({ link: "</a.css>; rel=preload" });
    setTimeout(() => response.writeHead(Number(request.headers["x-status"])).end("done"), 20);
  });
  for (const status of ["200", "422"]) await post({}, { headers: { "x-status": status } });
  expect(await events("SUCCESSFUL", 1)).toMatchObject([{ response_status: 200 }]);
  expect(await events("FAILED", 1)).toMatchObject([{ response_status: 422 }]);
});

test("the reply is readable whatever compression the sender accepts", async () => {
  const { post, events } = await routeTo(({ headers }, response) => {
    if (!headers["accept-encoding"].includes("deflate")) return response.end("plain");
    response.writeHead(200, { "content-encoding": "deflate" }).end(deflateSync("plain"));
  });
  await post({}, { headers: { "accept-encoding": "deflate" } });
  expect((await attemptOf((await events("SUCCESSFUL", 1))[0])).body).toBe("plain");
});

test.each([
  ["http", /refused the connection, or closed it/],
  ["https", /TLS handshake failed/],
])("a network failure over %s names what may have caused it", async (scheme, cause) => {
  const { post, events } = await routeTo((request) => request.socket.destroy(), scheme);
  await post({});
  expect((await events("FAILED", 1))[0].failure_message).toMatch(cause);
});

test("a stop lets the sends in flight finish, so that a restart repeats none", async () => {
  let calls = 0;
  const { post, events } = await routeTo(async (_request, response) => {
    calls++;
    await sleep(1000);
    response.end();
  });
  await Promise.all([1, 2, 3].map((n) => post({ n })));
  await until(() => calls === 3);
  expect(await gateway.stop()).toBe(0);
  await gateway.start();
  await events("SUCCESSFUL", 3);
  expect(calls).toBe(3);
});
