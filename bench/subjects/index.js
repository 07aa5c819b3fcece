import { startNodeStack } from "./node-stack.js";
import { startRelay } from "./relay.js";
import { startServe } from "./serve.js";
import { startDeployed } from "./wrapped.js";

/** The table's columns. Each starts a fresh instance that lasts as long as the scope. */
export const SUBJECTS = {
  gateway: startServe,
  deployed: startDeployed,
  relay: startRelay,
  node: startNodeStack,
};
