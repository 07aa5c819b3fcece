import fc from "fast-check";
import { expect, test } from "vitest";
import { urlProblem } from "../../../src/model/addresses";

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

test("every spelling of every IPv4 link-local address is refused, and its neighbours are not", () => {
  const byte = fc.integer({ min: 0, max: 255 });
  const spellings = (bytes) => {
    const number = bytes.reduce((sum, next) => sum * 256 + next);
    const dotted = bytes.join(".");
    return [
      dotted,
      `${number}`,
      `0x${number.toString(16)}`,
      bytes.map((part) => `0${part.toString(8)}`).join("."),
      `${bytes[0]}.${number % 2 ** 24}`,
      ...["::", "::ffff:", "0:0:0:0:0:FFFF:", "::ffff:0:", "64:ff9b::"].map(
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
  fc.assert(property, { seed: 1, numRuns: 50 });
});
