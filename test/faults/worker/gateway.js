// The entry module of the fault tests: the real Worker, wrapped.
import worker, * as real from "../../../src/worker";
import { harness } from "./harness.js";
import { underTest } from "./objects.js";

export const ConnectionObject = underTest("connection", real.ConnectionObject);
export const DestinationObject = underTest("destination", real.DestinationObject);
export default harness(worker);
