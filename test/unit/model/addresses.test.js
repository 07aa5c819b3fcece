import * as fc from "fast-check";
import { expect, test } from "vitest";
import { hasPublicName, urlProblem } from "../../../src/model/syntax/addresses";

test.each([
  "https://example.com",
  "HTTP://example.com:8080/a/b?x=1",
  "http://127.0.0.1:3000/hook",
  "http://[::1]/",
  "https://169.254.example.com/",
  "https://example.com/@user:x",
  "https://bücher.example/",
])("%s is allowed", (url) => {
  expect(urlProblem(url)).toBeNull();
});

test.each([
  ["example.com/hook", "absolute"],
  ["http:example.com", "absolute"],
  ["ftp://example.com", "absolute"],
  ["http://", "absolute"],
  ["http://example.com:99999", "absolute"],
  ["http://exam\nple.com", "control"],
  ["http://example.com/a b", "spaces"],
  ["http://example.com/#", "fragment"],
  ["http://user@example.com", "username"],
  ["http://:pass@example.com", "password"],
  ["http://169.254.1.1./", "link-local"],
  ["http://%31%36%39.254.1.1/", "link-local"],
  ["http://１６９。２５４。１。１/", "link-local"],
  ["http://[FE80::1]/", "link-local"],
  ["http://[febf:0:0:0:0:0:0:1]/", "link-local"],
  ["http://[2002:a9fe:101::1]/", "link-local"],
])("%j is refused: %s", (url, cause) => {
  expect(urlProblem(url)).toContain(cause);
});

test("every spelling of an IPv4 link-local address is refused, and no neighbour is", async () => {
  const byte = fc.integer({ min: 0, max: 255 });
  const spellings = (bytes) => {
    const number = bytes.reduce((sum, next) => sum * 256 + next);
    const dotted = bytes.join(".");
    const [a, b, c, d] = bytes.map((part) => part.toString(16).padStart(2, "0"));
    const inverted = bytes.map((part) => 255 - part).join(".");
    return [
      dotted,
      `${number}`,
      `0x${number.toString(16)}`,
      bytes.map((part) => `0${part.toString(8)}`).join("."),
      `${bytes[0]}.${number % 2 ** 24}`,
      // NAT64 cut at 48, 56 and 64 bits; Teredo's server and client; ISATAP.
      `[64:ff9b:1:${a}${b}:00${c}:${d}00::]`,
      `[64:ff9b:1:00${a}:00${b}:${c}${d}::]`,
      `[64:ff9b:1:0:00${a}:${b}${c}:${d}00:0]`,
      `[2001:0:${a}${b}:${c}${d}::1]`,
      `[2001:0:c000:201:0:0:${inverted}]`,
      `[2001:db8::5efe:${dotted}]`,
      `[2001:db8::200:5efe:${dotted}]`,
      ...["::", "::ffff:", "0:0:0:0:0:FFFF:", "::ffff:0:", "64:ff9b::", "64:ff9b:1::"].map(
        (prefix) => `[${prefix}${dotted}]`,
      ),
    ];
  };
  const property = fc.property(byte, byte, (third, fourth) => {
    for (const host of spellings([169, 254, third, fourth]))
      expect(urlProblem(`http://${host}/`)).toContain("link-local");
    for (const host of spellings([169, 253, third, fourth]))
      expect(urlProblem(`http://${host}/`)).toBeNull();
  });
  await fc.assert(property, { seed: 1, numRuns: 50 });
});

test.each([
  ["example.com", true],
  ["localhost.example.com.", true],
  ["10.0.0.1.example.com", true],
  ["192.0.2.1", false],
  ["2130706433", false],
  ["[2001:db8::1]", false],
  ["LOCALHOST.", false],
  ["app.localhost", false],
  ["billing", false],
  ["billing.svc.cluster.local", false],
  ["db.internal", false],
])("whether %s is a public name", (host, expected) => {
  expect(hasPublicName(`https://${host}:8443/`)).toBe(expected);
});
