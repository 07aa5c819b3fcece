import { startModelled } from "./modelled.js";
import { startNodeStack } from "./node-stack.js";
import { startRelay } from "./relay.js";
import { startServe } from "./serve.js";

/** The table's columns. Each starts a fresh instance that lasts as long as the scope. */
export const SUBJECTS = {
  modelled: startModelled,
  gateway: startServe,
  relay: startRelay,
  node: startNodeStack,
};
