import type { DestinationType } from "../../model/settings";
import { cli } from "./cli";
import { http } from "./http";
import type { DestinationKind } from "./kind";
import { mockApi } from "./mock-api";
import { pull } from "./pull";
import { queue } from "./queue";
import { r2 } from "./r2";
import { service } from "./service";

export const KINDS: Record<DestinationType, DestinationKind> = {
  HTTP: http,
  CLI: cli,
  MOCK_API: mockApi,
  PULL: pull,
  QUEUE: queue,
  R2: r2,
  SERVICE: service,
};
