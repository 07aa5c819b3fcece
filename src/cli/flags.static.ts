// Evaluated by the build, which keeps only the exported values.

import { z } from "zod";
import { alertListInput } from "../model/schemas/alerts";
import { auditListInput, revertInput } from "../model/schemas/audit";
import { pageInput } from "../model/schemas/common";
import { connectionListInput } from "../model/schemas/connections";
import * as history from "../model/schemas/history";
import { apiKeyInput, memberInput } from "../model/schemas/keys";
import { metricsInputs } from "../model/schemas/metrics";
import {
  backfillInput,
  bulkListInput,
  eventBulkInput,
  eventRetryInput,
  requestBulkInput,
  requestRetryInput,
} from "../model/schemas/recovery";
import { namedListInput } from "../model/schemas/resource";
import { DESTINATION_TYPES } from "../model/settings";

export interface Flag {
  name: string;
  description: string;
  kind: "boolean" | "list" | "value";
}

function flagsOf(schema: z.ZodObject): Flag[] {
  const { properties = {} } = z.toJSONSchema(schema, { io: "input" });
  return Object.entries(properties as Record<string, z.core.JSONSchema.BaseSchema>).map(
    ([name, field]) => {
      const takes = (type: string): boolean =>
        (field.anyOf ?? [field]).some((one) => [one.type].flat().some((taken) => taken === type));
      const kind = takes("boolean") ? "boolean" : takes("array") ? "list" : "value";
      return {
        name,
        kind,
        description: (field.description ?? "").replace(
          "An id,",
          /^(source|destination|connection)/.test(name) ? "An id or a name," : "$&",
        ),
      };
    },
  );
}

export const FLAGS = {
  destinationTypes: `${DESTINATION_TYPES.join(", ")}; HTTP by default`,
  page: flagsOf(pageInput),
  named: flagsOf(namedListInput),
  connections: flagsOf(connectionListInput),
  attempts: flagsOf(history.attemptListInput),
  audit: flagsOf(auditListInput),
  revert: flagsOf(revertInput),
  key: flagsOf(apiKeyInput),
  member: flagsOf(memberInput),
  alerts: flagsOf(alertListInput),
  bulkList: flagsOf(bulkListInput),
  backfill: flagsOf(backfillInput),
  requests: {
    list: flagsOf(history.requestListInput),
    filter: flagsOf(history.requestFilterSchema),
    retry: flagsOf(requestRetryInput),
    bulk: flagsOf(requestBulkInput.omit({ filter: true })),
  },
  events: {
    list: flagsOf(history.eventListInput),
    filter: flagsOf(history.eventFilterSchema),
    retry: flagsOf(eventRetryInput),
    bulk: flagsOf(eventBulkInput.omit({ filter: true })),
  },
  metrics: Object.entries(metricsInputs).map(([subject, schema]) => ({
    subject,
    flags: flagsOf(schema),
  })),
};
