import { expect, test } from "vitest";
import { isListed } from "../../../src/ingress/address-list";
import { api, call, list, newRoute, newSource, post, retryRequest } from "../../support/gateway";

// These ranges are reserved for documentation. They only ever stand in headers here.
const allowed_ips = ["192.0.2.0/24", "198.51.100.7", "2001:db8:1::/48"];
const from = (address) => ({ headers: { "cf-connecting-ip": address } });

test.each([
  ["192.0.2.255", true],
  ["192.0.3.0", false],
  ["198.51.100.7", true],
  ["198.51.100.8", false],
  ["::ffff:192.0.2.1", true],
  ["2001:DB8:1:ffff::1", true],
  ["2001:db8:2::1", false],
  ["0300.0.2.1", false],
  ["3221225985", false],
  ["192.0.2.1/24", false],
  ["unknown", false],
])("%s is listed: %s", (address, listed) => expect(isListed(allowed_ips, address)).toBe(listed));

test("a stranger is rejected, and can be replayed once the list has its address", async () => {
  const route = await newRoute({ source: { config: { allowed_ips } } });
  await route.send("known", from("192.0.2.7"));
  const forged = { headers: { "x-forwarded-for": "192.0.2.7" } };
  for (const options of [from("203.0.113.9"), forged]) {
    expect((await post(route.source, "stranger", options)).status).toBe(403);
  }
  const [{ id, rejection_cause }] = await list("/requests", { status: "rejected" });
  expect(rejection_cause).toBe("SOURCE_IP_NOT_ALLOWED");
  await api("POST", `/requests/${id}/retry`, undefined, 409);
  await api("PATCH", `/sources/${route.source.id}`, { config: { allowed_ips: ["203.0.113.9"] } });
  await retryRequest(id);
  expect((await api("POST", `/sources/${route.source.id}/test_send`, "test")).status).toBe(200);
  await route.receiver.received(3);
  expect((await route.receiver.texts()).sort()).toEqual(["known", "stranger", "test"]);
});

test("of a list in the named header, only the proxy's own entry counts", async () => {
  const source = await newSource({ config: { allowed_ips } });
  const bindings = { CLIENT_IP_HEADER: "X-Forwarded-For" };
  const statusOf = async (value) =>
    (await post(source, "", { bindings, headers: { "x-forwarded-for": value } })).status;
  expect(await statusOf("203.0.113.9, 192.0.2.7")).toBe(200);
  expect(await statusOf("192.0.2.7, 203.0.113.9")).toBe(403);
});

test("the list is checked when saved, and stays unless a call speaks of it", async () => {
  const { name } = await newSource({ config: { allowed_ips } });
  const put = (config, bindings) => call("PUT", "/sources", { name, config }, bindings);
  for (const wrong of ["192.0.2", "192.0.2.0/33", "example.com", "010.0.0.1", ""]) {
    expect((await put({ allowed_ips: [wrong] })).text).toContain("IP address or a CIDR range");
  }
  expect((await put({ allowed_ips }, { SINGLE_ISOLATE: "1" })).text).toContain("CLIENT_IP_HEADER");
  expect((await put({})).body.config.allowed_ips).toEqual(allowed_ips);
  expect((await put({ allowed_ips: [] })).body.config.allowed_ips).toEqual([]);
});
