import { once } from "node:events";
import { expect, onTestFinished, test } from "vitest";
import { WebSocketServer } from "ws";
import { until, useGateway } from "../support/gateway.js";

const gateway = useGateway();
const laptop = { type: "CLI", config: { path: "/dev" } };

function tunnel(line) {
  const run = gateway.spawn(["tunnel", ...line.split(" ")]);
  onTestFinished(() => void run.child.kill());
  return run;
}

test("events wait for the tunnel, arrive byte for byte, and go on after a restart", async () => {
  const { receiver, post, events } = await gateway.route({ destination: laptop });
  const bodies = [Buffer.from([0, 255, 1]), Buffer.from('\ufeff{"café": 1}\r\n')];
  await post(bodies[0], { suffix: "/x%20y?a=%27&a=2", headers: { "x-tag": "one" } });
  await events("SCHEDULED", 1);

  const run = tunnel(`--to ${receiver.url}`);
  const [event] = await events("SUCCESSFUL", 1);
  expect(event.attempts).toBe(1);
  expect(receiver.calls[0]).toMatchObject({
    url: "/dev/x%20y?a=%27&a=2",
    bytes: bodies[0],
    headers: { "x-tag": "one" },
  });
  await until(() => run.out.includes(event.id));

  await gateway.stop();
  await gateway.start();
  await post(bodies[1]);
  await events("SUCCESSFUL", 2);
  expect(receiver.calls.at(-1).bytes).toEqual(bodies[1]);
});

test("a local failure is the event's failure", async () => {
  const { destination, receiver, post, events } = await gateway.route({
    destination: laptop,
    status: 422,
  });
  const { data } = await gateway.api("POST", "/project-api-keys", {
    name: "laptop",
    scopes: ["tunnel:connect"],
  });
  tunnel(`--destination ${destination.id} --to ${receiver.port} --api-key ${data.api_key}`);
  await post({ n: 1 });
  expect(await events("FAILED", 1)).toMatchObject([{ response_status: 422 }]);

  receiver.close();
  await post({ n: 2 });
  const [event] = await events("FAILED", 2);
  expect(event).toMatchObject({
    error_code: "CONNECTION_FAILED",
    failure_message: expect.stringContaining("could not reach"),
  });
});

test("a tunnel that cannot work stops at once", async () => {
  const { destination } = await gateway.route();
  const cases = {
    [`--destination ${destination.name}`]: /CLI/,
    [`--destination ${destination.id} --api-key fhp_wrong`]: /refused the API key/,
    "--to ftp://localhost": /--to must be a port or an http\(s\) URL/,
  };
  for (const [line, message] of Object.entries(cases)) {
    expect(await gateway.run(`tunnel ${line}`)).toMatchObject({
      code: 1,
      err: expect.stringMatching(message),
    });
  }
});

test("whatever a frame says, only the target is called", async () => {
  const [target, bystander] = [await gateway.receiver(), await gateway.receiver()];
  const server = new WebSocketServer({ host: "127.0.0.1", port: 0 });
  onTestFinished(() => server.close());
  await once(server, "listening");
  tunnel(
    `--url http://127.0.0.1:${server.address().port} --api-key k ` +
      `--destination des_000000000000 --to ${target.url}/hooks`,
  );
  const [socket] = await once(server, "connection");
  const results = new Map();
  socket.on("message", (frame) => results.set(JSON.parse(frame).jobId, JSON.parse(frame).status));

  const host = `127.0.0.1:${bystander.port}`;
  const paths = [`//${host}/`, `@${host}/`, bystander.url, "/../admin", "/%2e%2e/admin"];
  socket.send("not json");
  for (const path of paths) {
    socket.send(
      JSON.stringify({
        type: "delivery",
        jobId: path,
        request: { method: "POST", path, headers: { host }, body: "x" },
      }),
    );
  }
  await until(() => results.size === paths.length);
  expect(paths.map((path) => results.get(path))).toEqual([200, 200, 200, 0, 0]);
  expect(bystander.calls).toEqual([]);
  for (const { url, headers } of target.calls)
    expect([url.slice(0, 7), headers.host]).toEqual(["/hooks/", `127.0.0.1:${target.port}`]);
});
