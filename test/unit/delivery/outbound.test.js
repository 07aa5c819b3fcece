import { expect, test } from "vitest";
import { outboundOf } from "../../../src/delivery/outbound";
import { DEFAULT_DESTINATION_CONFIG } from "../../../src/model/destinations";

function outbound(head) {
  const config = { ...DEFAULT_DESTINATION_CONFIG, url: "https://app.test/hook" };
  const job = { connectionId: "web_000000000000", seq: 2, attempts: [], trigger: "INITIAL" };
  const whole = { method: "POST", path: "/", query: "", headers: {}, ...head };
  const dispatch = { job, parcel: { request_id: "req_1" } };
  return outboundOf({ config, credentials: { headers: {} } }, dispatch, whole);
}

// Anything worse than linear would take hours on this header.
test("the headers that Connection names are dropped, however it is padded", () => {
  const connection = `X-A ,\tx-b,a${" ".repeat(5_000_000)}b`;
  const { headers } = outbound({ headers: { connection, "x-a": "1", "x-b": "2", "x-c": "3" } });
  expect(Object.keys(headers).filter((name) => !name.startsWith("x-fasthook"))).toEqual(["x-c"]);
});
