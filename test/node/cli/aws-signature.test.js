// Deliveries are signed again by the `aws4` library, from what a receiver saw of them.
import { createHash } from "node:crypto";
import aws4 from "aws4";
import { expect, test } from "vitest";
import { until, useGateway } from "../support/gateway.js";

const gateway = useGateway();
const KEYS = { accessKeyId: "AKIDEXAMPLE", secretAccessKey: "made-up/secret+key" };

test.each([
  ["lambda", '{"a":"é"}', "/a%20b/c?z=1&a=%C3%A9&a=0&q=it%27s", {}],
  ["s3", new Uint8Array(200_000).fill(255), "/a%20b", { http_method: "PUT" }],
  ["execute-api", "dropped", "", { http_method: "GET" }],
  ["execute-api", "{}", "", { batch: { max_events: 1, max_wait: 0 } }],
])("a request to %s is signed as aws4 signs it (%#)", async (service, body, suffix, more) => {
  const receiver = await gateway.receiver();
  const region = "eu-west-1";
  const auth = { access_key_id: KEYS.accessKeyId, secret_access_key: KEYS.secretAccessKey };
  const config = {
    url: `${receiver.url}/in`,
    headers: { "X-Amz-Target": "ours" },
    auth_type: "AWS_SIGNATURE",
    auth: { ...auth, region, service },
    ...more,
  };
  const route = await gateway.route({ destination: { config } });
  expect(route.destination.config.auth.secret_access_key).toBe("[redacted]");
  await route.post(body, { suffix, headers: { "x-amz-target": "theirs", "x-amz-acl": "public" } });
  const { method, url, headers, bytes } = await until(() => receiver.calls[0]);

  const amz = Object.entries(headers).filter(([name]) => name.startsWith("x-amz-"));
  expect(Object.fromEntries(amz)).toEqual({
    "x-amz-content-sha256": createHash("sha256").update(bytes).digest("hex"),
    "x-amz-date": expect.stringMatching(/^\d{8}T\d{6}Z$/),
    "x-amz-target": "ours",
  });
  const seen = { host: headers.host, method, path: url, headers: Object.fromEntries(amz) };
  const signed = aws4.sign({ ...seen, service, region }, KEYS);
  expect(headers.authorization).toBe(signed.headers.Authorization);
});
