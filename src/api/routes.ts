import { z } from "zod";
import { version } from "../../package.json";
import { checkVariables } from "../model/variables";
import { auditRoutes } from "./audit/routes";
import { keyRoutes } from "./auth/keys";
import { memberRoutes } from "./auth/members";
import { authRoutes } from "./auth/routes";
import { backupRoutes } from "./backup";
import { probeRoutes } from "./listeners/probes";
import { listenerRoutes } from "./listeners/routes";
import { openApiDocument } from "./openapi";
import { recordRoutes } from "./records";
import { type Route, route } from "./route";
import { routesCheckRoute } from "./routes-check";
import { alertSettingsRoutes } from "./settings/alerts";
import { connectionRoutes } from "./settings/connections";
import { destinationRoutes } from "./settings/destinations";
import { sourceRoutes } from "./settings/sources";
import { transformationRoutes } from "./settings/transformations";
import { trialRoutes } from "./settings/trials";
import { testSendRoute } from "./test-send";

let document: Record<string, unknown> | undefined;

const settingsRoutes = [
  ...sourceRoutes,
  ...destinationRoutes,
  ...connectionRoutes,
  ...transformationRoutes,
  ...alertSettingsRoutes,
  ...memberRoutes,
];

/** Every route of the API. Of two that match a path, the earlier wins. */
export const routes: Route[] = [
  route({
    method: "GET",
    path: "/health",
    summary: "Check that the Worker runs and its variables are valid; storage is not touched",
    scope: "open",
    response: z.object({ status: z.literal("ok"), version: z.string() }),
    handler({ env }) {
      checkVariables(env);
      return { status: "ok" as const, version };
    },
  }),
  route({
    method: "GET",
    path: "/openapi.json",
    summary: "Get this document",
    scope: "open",
    response: z.record(z.string(), z.unknown()),
    handler() {
      document ??= openApiDocument(routes, version);
      return document;
    },
  }),
  ...trialRoutes,
  ...recordRoutes,
  ...settingsRoutes,
  ...auditRoutes(settingsRoutes),
  testSendRoute,
  ...listenerRoutes,
  ...probeRoutes,
  routesCheckRoute,
  ...authRoutes,
  ...keyRoutes,
  ...backupRoutes,
];
