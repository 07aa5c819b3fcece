import type { Route } from "../route";
import { tunnelRoute } from "../tunnel";
import { bulkRoutes } from "./bulk";
import { eventRoutes } from "./events";
import { monitoringRoutes } from "./monitoring";
import { recoveryRoutes } from "./recovery";
import { requestRoutes } from "./requests";
import { withRedactedAnswer } from "./rights";
import { routingRoutes } from "./routing";

/** Bulk routes come first, or `/events/:id` would take them. */
export const recordRoutes: Route[] = [
  ...bulkRoutes,
  ...requestRoutes,
  ...eventRoutes,
  ...recoveryRoutes,
  ...monitoringRoutes,
  ...routingRoutes,
  tunnelRoute,
].map(withRedactedAnswer);
