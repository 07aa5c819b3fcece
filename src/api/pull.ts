// PULL destinations: a consumer leases events, and then acknowledges or refuses each.
import { z } from "zod";
import { collectItems } from "../delivery/item";
import { destinationObject } from "../env";
import { Refusal } from "../model/refusal";
import type { PullAnswer, Receipt } from "../model/rpc/delivery-calls";
import {
  answeredSchema,
  pulledItemSchema,
  pullInput,
  receiptsInput,
  receiptText,
} from "../model/schemas/pull";
import { MIB } from "../runtime/platform-limits";
import { DESTINATIONS } from "../store/settings/kinds";
import { requireRow } from "../store/settings/read";
import { admit, requireDestination } from "./auth/identify";
import { type Context, type Route, route } from "./route";

/** Of an answer, unless its first event is larger. */
const MAX_BYTES = 4 * MIB;

async function pullDestinationId({ env, caller }: Context, reference: string): Promise<string> {
  const { id, name, type } = await requireRow(env.DB, DESTINATIONS, reference);
  requireDestination(caller, id);
  if (type === "PULL") return id;
  const message = `The destination "${name}" has type ${type}. Pulling needs type PULL.`;
  throw new Refusal(409, "not_a_pull_destination", message);
}

const refusalNow = ({ env, request, url }: Context): Promise<unknown> =>
  admit(env, request, url, "pull:consume").then(
    () => null,
    (error) => error,
  );

const answerRoute = (kind: "ack" | "nack", summary: string): Route =>
  route({
    method: "POST",
    path: `/destinations/:id/${kind}`,
    summary,
    audited: false,
    scope: "pull:consume",
    body: receiptsInput,
    response: answeredSchema,
    async handler(call) {
      const id = await pullDestinationId(call, call.params.id);
      const answers = call.body.receipts.map((receipt): [Receipt, PullAnswer] => [
        receipt,
        { kind },
      ]);
      return { count: await destinationObject(call.env, id).answer(answers) };
    },
  });

export const pullRoutes: Route[] = [
  route({
    method: "POST",
    path: "/destinations/:id/pull",
    summary: "Lease a PULL destination's next events",
    scope: "pull:consume",
    audited: false,
    body: pullInput,
    response: z.object({ models: z.array(pulledItemSchema) }),
    async handler(call) {
      const { env, body } = call;
      const id = await pullDestinationId(call, call.params.id);
      const request = { limit: body.limit, leaseMs: body.lease, waitMs: body.wait };
      const { pullId, dispatches } = await destinationObject(env, id).pull(request);
      const { items, skipped } = await collectItems(env, dispatches, MAX_BYTES);
      // The key may have been revoked while the call waited.
      const refusal = body.wait > 0 && items.length > 0 && (await refusalNow(call));
      if (refusal) for (const { dispatch } of items) skipped.set(dispatch, { kind: "returned" });
      const answers = [...skipped].map(([{ attemptSeq }, outcome]): [Receipt, PullAnswer] => [
        { pullId, attemptSeq },
        outcome,
      ]);
      if (answers.length > 0) await destinationObject(env, id).answer(answers);
      if (refusal) throw refusal;
      // The items are JSON already, with their long integers intact.
      const models = items.map(
        ({ dispatch, json }) =>
          `{"receipt":"${receiptText(pullId, dispatch.attemptSeq)}",${json.slice(1)}`,
      );
      const headers = { "content-type": "application/json" };
      return new Response(`{"models":[${models.join()}]}`, { headers });
    },
  }),
  answerRoute("ack", "Mark pulled events as delivered"),
  answerRoute("nack", "Fail pulled events, to be retried under their retry rule"),
];
