import { destinationObject, type Env, numericVariable } from "../env";
import { logError } from "../log";
import { randomText } from "../model/ids";
import { sleep, within } from "../runtime/waiting";
import { Deadlines } from "./deadlines";
import { type Assignment, LEASE_MS, type Report } from "./dispatch";
import { overHttp } from "./http";
import { send } from "./send";

/** Queues reconsiders how many consumers to run only when one finishes, so a courier soon makes way for another. */
const SHIFT_MS = 10_000;
const SHIFT_SENDS = 2000;
const RENEW_MS = 2000;
const CALL_TIMEOUT_MS = 3000;
const RETRY_MS = 200;
const LOADING_MS = 10;
/** It gives its sends up before the destination gives its leases to someone else. */
const CUT_OFF_MS = LEASE_MS - 1000;
const GIVE_UP_MS = 60_000;

/** The Queue's consumer: lends its lanes to a destination that has more to send than its own can carry. */
export async function runCourier(env: Env, destinationId: string): Promise<void> {
  const courierId = randomText(12);
  const lanes = numericVariable(env, "COURIER_LANES");
  const startedAt = Date.now();
  const sending = new Set<number>();
  let deadlines = new Deadlines();
  const reports: Report[] = [];
  let [turn, sends, renewedAt] = [0, 0, startedAt];
  let onResult = (): void => {};
  let cutOff: ReturnType<typeof setTimeout> | undefined;

  const start = ({ target, dispatches }: Assignment): void => {
    for (const dispatch of dispatches) {
      const { attemptSeq, job } = dispatch;
      sending.add(attemptSeq);
      sends++;
      void send(env, target as NonNullable<typeof target>, dispatch, overHttp, deadlines).then(
        (outcome) => {
          sending.delete(attemptSeq);
          reports.push({ attemptSeq, job, outcome });
          onResult();
        },
      );
    }
  };

  while (Date.now() - renewedAt < GIVE_UP_MS) {
    const calledAt = Date.now();
    const onShift = calledAt - startedAt < SHIFT_MS && sends < SHIFT_SENDS;
    const freeLanes = onShift ? lanes - sending.size : 0;
    const visit = {
      courierId,
      turn: ++turn,
      reports: [...reports],
      sending: [...sending],
      freeLanes,
    };
    let assignment: Assignment;
    try {
      assignment = await within(
        CALL_TIMEOUT_MS,
        destinationObject(env, destinationId).visit(visit),
      );
    } catch (error) {
      logError("courier.visit_failed", error, { destination_id: destinationId });
      if (!onShift && sending.size === 0 && reports.length === 0) break;
      await sleep(RETRY_MS);
      continue;
    }
    reports.splice(0, visit.reports.length);
    renewedAt = calledAt;
    clearTimeout(cutOff);
    cutOff = setTimeout(
      () => {
        deadlines.abandon();
        deadlines = new Deadlines();
      },
      calledAt + CUT_OFF_MS - Date.now(),
    );
    start(assignment);
    if (reports.length > 0) continue;
    const expectsMore = onShift && assignment.soon;
    if (sending.size === 0 && !expectsMore) break;
    let timer: ReturnType<typeof setTimeout> | undefined;
    await new Promise<void>((resolve) => {
      onResult = resolve;
      timer = setTimeout(resolve, expectsMore && sending.size < lanes ? LOADING_MS : RENEW_MS);
    });
    clearTimeout(timer);
  }
  clearTimeout(cutOff);
}
