// The gateway and the providers' own libraries judge the same requests, with the same keys.
import https from "node:https";
import { Readable } from "node:stream";
import { promisify } from "node:util";
import { OAuth2Client } from "google-auth-library";
import SnsValidator from "sns-validator";
import { afterEach, expect, test, vi } from "vitest";
import { verify } from "../../../src/providers";
import * as senders from "../../unit/providers/fetched-keys.js";
import { SOURCE_URL } from "../../unit/providers/senders.js";

const { CERTIFICATE, clientOf, FETCHING_SENDERS, google, sns } = senders;
const passes = (promise) =>
  promise.then(
    () => true,
    () => false,
  );
const ours = async (type, request) =>
  (await verify(FETCHING_SENDERS[type][0], request, clientOf())).ok;

afterEach(() => vi.restoreAllMocks());

test.each([
  ["a notification", sns(), true],
  ["version 2 with a subject", sns({ Subject: "é" }, "2"), true],
  ["a null subject", sns({ Subject: null }), true],
  ["a confirmation", senders.snsConfirmation(), true],
  ["a changed message", { ...sns(), body: sns().body.replace("note", "nose") }, false],
])("AWS SNS: %s", async (_name, request, valid) => {
  vi.spyOn(https, "get").mockImplementation((_url, answer) => {
    const response = Object.assign(Readable.from([Buffer.from(CERTIFICATE)]), { statusCode: 200 });
    queueMicrotask(() => answer(response));
    return Object.assign(response, { setTimeout() {} });
  });
  const validator = new SnsValidator();
  expect(await passes(promisify(validator.validate).call(validator, request.body))).toBe(valid);
  expect(await ours("AWS_SNS", request)).toBe(valid);
});

test.each([
  [{}, true],
  [{ iss: "accounts.google.com" }, true],
  [{ iss: "https://a.example" }, false],
  [{ aud: "other" }, false],
  [{ iat: 1, exp: 3601 }, false],
])("Google Pub/Sub: %j", async (claims, valid) => {
  const request = google(claims, "g1", Date.now());
  const checked = new OAuth2Client().verifySignedJwtWithCertsAsync(
    request.headers.authorization.slice("Bearer ".length),
    { g1: CERTIFICATE },
    SOURCE_URL,
    ["accounts.google.com", "https://accounts.google.com"],
  );
  expect(await passes(checked)).toBe(valid);
  expect(await ours("GOOGLE_PUBSUB", request)).toBe(valid);
});
