import { once } from "node:events";
import { createServer, request as forward } from "node:http";
import { expect, onTestFinished, test } from "vitest";
import { useGateway } from "../support/gateway.js";

const gateway = useGateway();

const leftBehind = async () => {
  const paths = ["/sources", "/destinations", "/connections", "/listeners"];
  return (await Promise.all(paths.map((path) => gateway.api("GET", path)))).flatMap(
    (page) => page.models,
  );
};

test("a healthy instance passes, with each latency beside the assumed one", async () => {
  const { checks, latencies } = await gateway.json("doctor");
  expect(checks.filter(({ status }) => status !== "ok")).toEqual([]);
  expect(checks).toHaveLength(9);
  const measured = { median_ms: expect.any(Number), assumed_ms: expect.any(Number) };
  expect(latencies).toMatchObject(Array(6).fill(measured));
  expect(await leftBehind()).toEqual([]);
});

test("a firewall in front of source URLs is found, and the route is still deleted", async () => {
  const firewall = createServer((request, response) => {
    const { url, method, headers } = request;
    if (url.startsWith("/in/")) return response.writeHead(403).end("Just a moment");
    const relay = (answer) => answer.pipe(response.writeHead(answer.statusCode, answer.headers));
    request.pipe(forward(gateway.url + url, { method, headers }, relay));
  });
  await once(firewall.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => firewall.close());
  const url = `http://127.0.0.1:${firewall.address().port}`;
  const { code, out } = await gateway.run(`doctor -o table --url ${url} --api-key ${gateway.key}`);
  expect(code).toBe(1);
  expect(out).toMatch(/✗ Receiving +The source answered 403\. Is Cloudflare Access/);
  expect(out).toMatch(/✓ Transformations.*BENCHMARK ASSUMES\nD1 query +\d+/s);
  expect(await leftBehind()).toEqual([]);
});
