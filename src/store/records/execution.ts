import type { Payload } from "../../model/rpc/log-entry";
import type { LogLine } from "../../model/schemas/history";
import type { Item } from "../chunks/chunk";

/** One run of a transformation. `seq` is its event's. */
export interface Execution {
  connection_id: string;
  seq: number;
  transformation_id: string;
  request_seq: number;
  error?: string;
  logs: LogLine[];
  /** Null when it failed. */
  output: Payload | null;
}

/** The stored form of one event's executions, which are in order. */
export function transformedItem(steps: Execution[], request_id: string): Item<"executions"> {
  const { seq, request_seq } = steps[0] as Execution;
  const objectKeys = steps.flatMap(({ output }) => output?.object_key ?? []);
  return {
    record: {
      seq,
      request_seq,
      request_id,
      steps: steps.map(({ transformation_id, error, logs }) => ({
        transformation_id,
        error,
        logs,
      })),
      object_keys: objectKeys.length > 0 ? objectKeys : undefined,
    },
    payload: JSON.stringify(steps.map(({ output }) => output)),
  };
}
