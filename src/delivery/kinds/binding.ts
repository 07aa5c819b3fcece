import { type BoundType, bindingProblem } from "../../model/bindings";
import type { SendContext } from "./kind";

interface Bindings {
  QUEUE: Queue<string>;
  R2: R2Bucket;
  SERVICE: Fetcher;
}

/** To be called while sending, so that a binding which has gone is a failed attempt. */
export function bindingOf<Type extends BoundType>(
  { env, target }: SendContext,
  type: Type,
): Bindings[Type] {
  const name = target.config.binding ?? "";
  const problem = bindingProblem(env, type, name);
  if (problem) throw new Error(problem);
  return Reflect.get(env, name);
}

/** A call to a queue or a bucket takes no signal. It may still take effect after this gives up. */
export function untilAborted<Result>(call: Promise<Result>, signal: AbortSignal): Promise<Result> {
  return new Promise((resolve, reject) => {
    const giveUp = (): void => reject(signal.reason);
    signal.addEventListener("abort", giveUp);
    call.then(resolve, reject).finally(() => signal.removeEventListener("abort", giveUp));
  });
}
