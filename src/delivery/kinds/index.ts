import type { DestinationType } from "../../model/settings";
import { cli } from "./cli";
import { http } from "./http";
import type { DestinationKind } from "./kind";
import { mockApi } from "./mock-api";
import { pull } from "./pull";

export const KINDS: Record<DestinationType, DestinationKind> = {
  HTTP: http,
  CLI: cli,
  MOCK_API: mockApi,
  PULL: pull,
};
