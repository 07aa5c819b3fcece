// A Worker that writes history straight to the archive, through the gateway's own storage code and
// without the model's delays. Sending ten million records would take hours.
import { archive } from "../../src/store/chunks/archive";
import { draftOf, lineOf } from "../../src/store/chunks/chunk";
import { commit } from "../../src/store/chunks/replace";
import { formatFacet, itemOfEntry } from "../../src/store/log/entries";
import { indexNext } from "../../src/store/search/indexing";
import { stubOf } from "../../test/support/deployment/bindings.js";

const FACET = formatFacet({ status: "accepted", verified: true });
const headers = { "content-type": "application/json", "user-agent": "Shop/1.0" };
const HEAD = JSON.stringify({ method: "POST", path: "/", query: "", headers });

function webhook(number, seq, sourceId) {
  const ingested_at = Math.floor(seq / 1000);
  const id = `req_${ingested_at.toString(36)}${number.toString(36).padStart(14, "0")}`;
  const customer = { id: `cus_${number % 100_000}`, email: `buyer${number % 100_000}@example.com` };
  const body = JSON.stringify({
    type: "invoice.paid",
    order: `order-${number}`,
    customer,
    total: number % 9000,
  });
  const payload = { head: HEAD, body, size: body.length, object_key: null };
  const request = itemOfEntry(
    { id, source_id: sourceId, facet: FACET, ingested_at, ...payload },
    seq,
  );
  const fails = number % 1000 === 0;
  const result = fails
    ? { response_status: 500, error_code: "BAD_RESPONSE" }
    : { response_status: 200 };
  const latency = 100 + (number % 200);
  const attempt = { seq: seq + 200_000, number: 1, trigger: "INITIAL", latency, ...result };
  const attempts = [
    { ...attempt, method: "POST", url: "https://app.example.com/hooks", body: "ok" },
  ];
  const status = fails ? "FAILED" : "SUCCESSFUL";
  const event = {
    seq,
    request_seq: seq,
    request_id: id,
    status,
    stamp: seq + 500_000,
    ...result,
    attempts,
  };
  return { requests: request, deliveries: { record: { seq, events: [event] } } };
}

export default {
  /** Stores `count` webhooks from number `first` on. Higher numbers are `gap` µs older each. */
  async fetch(request, bindings) {
    const env = { ...bindings, SEARCH: { getByName: (name) => stubOf(bindings, "SEARCH", name) } };
    const { sourceId, connectionId, newest, gap, first, count } = await request.json();
    const numbers = Array.from({ length: count }, (_, n) => first + count - 1 - n);
    const webhooks = numbers.map((number) => webhook(number, newest - number * gap, sourceId));
    for (const [collection, owner] of [
      ["requests", sourceId],
      ["deliveries", connectionId],
    ]) {
      const draft = await archive(
        env,
        draftOf(
          collection,
          owner,
          webhooks.map((one) => lineOf(one[collection])),
        ),
      );
      const { first_key: from, last_key: to } = draft;
      await commit(env, [{ collection, owner, from, to, old: [], drafts: [draft] }]);
    }
    while (await indexNext(env));
    return Response.json(webhooks[0].requests.record.id);
  },
};
