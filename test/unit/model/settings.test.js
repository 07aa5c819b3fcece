import { expect, test } from "vitest";
import { z } from "zod";
import { connectionInput } from "../../../src/model/schemas/connections";
import { destinationInput } from "../../../src/model/schemas/destinations";
import { parseInput } from "../../../src/model/schemas/issues";
import { grantedBy, signingSecretInput } from "../../../src/model/schemas/keys";
import { sourceInput } from "../../../src/model/schemas/sources";
import { transformationInput } from "../../../src/model/schemas/transformations";
import { filterTestInput } from "../../../src/model/schemas/trials";
import { newId } from "../../../src/model/syntax/ids";

const destination = (config) => [destinationInput, { name: "d", config }];
const source = (config) => [sourceInput, { name: "s", config }];
const rule = (one) => [connectionInput, { rules: [one] }];

test.each([
  ["name: is required.", sourceInput, {}],
  ["name: must be text.", sourceInput, { name: 3 }],
  ["name: must not be empty.", sourceInput, { name: "  " }],
  ["name: must be at most 200 characters.", sourceInput, { name: "x".repeat(201) }],
  ["name: must not contain control characters.", sourceInput, { name: "a\u001b[2Jb" }],
  ["name: must not look like an id", sourceInput, { name: newId("src") }],
  ["name: is taken by /transformations/run", transformationInput, { name: "run", code: ";" }],
  ["env.PORT: must be text.", transformationInput, { name: "t", code: ";", env: { PORT: 1 } }],
  ["config.ratelimit: is not known here; use config.rate_limit.", ...destination({ ratelimit: 1 })],
  ["config.rate_limit: must be at least 1.", ...destination({ rate_limit: 0 })],
  ["config.rate_limit: must be a whole number.", ...destination({ rate_limit: 1.5 })],
  ["config.rate_limit: is too large.", ...destination({ rate_limit: 2n ** 70n })],
  ["config.timeout: must be at most 90000.", ...destination({ timeout: 90_001 })],
  ["is not one of second, minute, hour, day.", ...destination({ rate_limit_period: "week" })],
  [
    "config.circuit_breaker.cooldown: is required.",
    ...destination({ circuit_breaker: { failures: 1 } }),
  ],
  ["config.auth.token: is sent in a header", ...destination({ auth: { token: "a\r\nb: c" } })],
  [
    "config.auth.header_name: must be a header name",
    ...destination({ auth: { header_name: "x y" } }),
  ],
  [
    "config.auth.header_name: is a header that the gateway sets",
    ...destination({ auth: { header_name: "Host" } }),
  ],
  [
    "config.auth.auth_server: must be an absolute",
    ...destination({ auth: { auth_server: "/token" } }),
  ],
  ["config.allowed_http_methods: must list", ...source({ allowed_http_methods: [] })],
  [
    "status: must be at most 299",
    ...source({ custom_response: { content_type: "text", body: "", status: 500 } }),
  ],
  [
    "body: must be empty with",
    ...source({ custom_response: { content_type: "text", body: "x", status: 204 } }),
  ],
  ["rules[0].intervall: is not known", ...rule({ type: "retry", count: 1, intervall: 1 })],
  ["rules[0].type: ", ...rule({ type: "retri" })],
  [
    "rules[0].response_status_codes[0]: must be a number, or must be text.",
    ...rule({ type: "retry", count: 1, response_status_codes: [true] }),
  ],
  [
    "filter: A filter needs at least one",
    filterTestInput,
    { filter: { type: "filter" }, input: {} },
  ],
  ["signing_secret: must be whsec_", signingSecretInput, { signing_secret: "whsec_c2hvcnQ=" }],
])("refused with %j", (message, schema, value) => {
  expect(() => parseInput(schema, value)).toThrow(message);
});

test("an issue inside a union names the field in the branch that fits", () => {
  const schema = z.object({ pick: z.union([z.string(), z.strictObject({ size: z.int() })]) });
  expect(() => parseInput(schema, { pick: { size: "big" } })).toThrow(
    "pick.size: must be a number.",
  );
});

test("a message stays short however much is wrong", () => {
  const config = Object.fromEntries(
    Array.from({ length: 5000 }, (_, n) => [`${n}`.padEnd(2000, "k"), n]),
  );
  expect(() => parseInput(...destination(config))).toThrow(/^.{1,6000}$/);
});

test("words are read in any letter case", () => {
  const given = {
    name: " Zoë ",
    type: "cli",
    config: { path: "dev", http_method: "put", rate_limit_period: "Minute" },
  };
  expect(parseInput(destinationInput, given)).toEqual({
    name: "Zoë",
    type: "CLI",
    config: { path: "/dev", http_method: "PUT", rate_limit_period: "minute" },
  });
});

test("each control scope implies the narrower ones, and none the tunnel", () => {
  expect(grantedBy(["control:write"])).toEqual([
    "control:write",
    "control:execute",
    "control:read",
    "control:observe",
  ]);
  expect(grantedBy(["control:execute"])).toEqual([
    "control:execute",
    "control:read",
    "control:observe",
  ]);
  expect(grantedBy(["tunnel:connect"])).toEqual(["tunnel:connect"]);
});
