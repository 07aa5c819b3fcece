import type { Destination } from "../../model/schemas/destinations";
import type { FieldSpec } from "../forms/spec";

interface Kind {
  label: string;
  note?: string;
  /** Where it delivers: keys of `config`. */
  fields: FieldSpec[];
}

const binding = (type: string): FieldSpec => ({
  name: "binding",
  label: "Binding",
  required: true,
  hint: `The NAME of fasthook deploy --bind ${type}:NAME=…`,
});

export const DESTINATION_KINDS: Record<Destination["type"], Kind> = {
  HTTP: {
    label: "HTTP",
    fields: [
      {
        name: "url",
        label: "URL",
        required: true,
        placeholder: "https://api.example.com/webhooks",
      },
    ],
  },
  CLI: {
    label: "Tunnel to your machine",
    note: "Events wait until you run fasthook tunnel.",
    fields: [],
  },
  PULL: {
    label: "Pull",
    note: "Events wait until your consumer fetches and acknowledges them.",
    fields: [],
  },
  QUEUE: { label: "Cloudflare Queue", fields: [binding("queue")] },
  R2: {
    label: "R2 bucket",
    note: "Events are written as gzipped JSON lines, always in batches.",
    fields: [binding("r2"), { name: "prefix", label: "Folder", placeholder: "webhooks/orders" }],
  },
  SERVICE: { label: "Worker (service binding)", fields: [binding("service")] },
  MOCK_API: {
    label: "Mock API",
    note: "The gateway answers 200 itself, and sends nothing.",
    fields: [],
  },
};
