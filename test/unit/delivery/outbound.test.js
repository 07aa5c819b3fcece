import { expect, test } from "vitest";
import { forwardedHeaders } from "../../../src/delivery/forwarded";

// Anything worse than linear would take hours on this header.
test("the headers that Connection names are dropped, however it is padded", () => {
  const connection = `X-A ,\tx-b,a${" ".repeat(5_000_000)}b`;
  const headers = forwardedHeaders({ connection, "x-a": "1", "x-b": "2", "x-c": "3" });
  expect(headers).toEqual({ "x-c": "3" });
});
