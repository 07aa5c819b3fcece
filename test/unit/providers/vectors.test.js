import { expect, test } from "vitest";
import { verify } from "../../../src/providers";
import { authFor, inbound } from "./senders.js";
import vectors from "./vectors.json";

// Providers' published examples, and requests recorded with SDKs that are not installed for the
// tests.
test.each(vectors)("$provider: $origin", ({ provider, secret, request }) => {
  const auth = authFor(provider, secret);
  expect(verify(auth, inbound(request))).toEqual({ ok: true });
  expect(
    verify(
      auth,
      inbound({ ...request, body: request.body.replace(provider === "ADYEN" ? "1130" : "e", "9") }),
    ).ok,
  ).toBe(false);
});
