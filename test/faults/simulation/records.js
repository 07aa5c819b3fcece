// Reads the gateway's records through its API, and joins them with what senders and receivers saw.
const STATUSES = "QUEUED,SCHEDULED,HOLD,SUCCESSFUL,FAILED,CANCELLED";
const SEARCHES = 3;

export function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(item);
  }
  return groups;
}

export const describe = (event) =>
  `${event.id} (${event.connection.name}, ${event.status}, ${event.error_code})`;

export const originalsOf = (events, name) =>
  events.filter((event) => event.connection.name === name && !event.is_retry);

export const listOperations = async (instance) => [
  ...(await instance.list("/events/bulk_operations")),
  ...(await instance.list("/requests/bulk_operations")),
];

export const listRecords = async (instance, filter) => ({
  requests: await instance.list("/requests", filter),
  events: await instance.list("/events", { ...filter, status: STATUSES }),
  attempts: await instance.list("/attempts", filter),
});

async function readTotals(instance, filter) {
  const query = new URLSearchParams({ ...filter, from: "now-1h" });
  const totals = { counted: {} };
  for (const subject of ["requests", "events", "attempts"])
    totals[subject] = (await instance.api("GET", `/metrics/${subject}?${query}`)).totals;
  for (const subject of ["requests", "events"])
    totals.counted[subject] = await instance.count(`/${subject}`, filter);
  return totals;
}

async function search({ instance, webhooks, sources }) {
  const searched = [];
  for (const webhook of webhooks.filter(({ padding }) => !padding).slice(0, SEARCHES)) {
    for (const parameter of ["q", "value"]) {
      const filter = {
        [parameter]: webhook.ref,
        source_id: [sources.orders.id, sources.signups.id],
      };
      const found = (await instance.list("/requests", filter)).map(({ id }) => id);
      searched.push({ webhook, found });
    }
  }
  return searched;
}

/** The world, with the records. Each event gains its calls, attempts, webhook and connection. */
export async function readRun(world) {
  const { instance, sources, erasable } = world;
  const ours = { source_id: Object.values(sources).map(({ id }) => id) };
  const records = await listRecords(instance, ours);
  for (const destination of world.destinations) await destination.readBack?.();
  const calls = groupBy(
    world.destinations.flatMap(({ receiver }) => receiver.calls),
    (call) => call.eventId,
  );
  const attempts = groupBy(records.attempts, (attempt) => attempt.event_id);
  const webhooks = new Map(world.webhooks.map((webhook) => [webhook.id, webhook]));
  return {
    ...world,
    ...records,
    calls,
    events: records.events.map((event) => ({
      ...event,
      calls: calls.get(event.id) ?? [],
      recorded: attempts.get(event.id) ?? [],
      webhook: webhooks.get(event.request_id),
      connection: world.connections.find(({ id }) => id === event.connection_id),
    })),
    operations: (await listOperations(instance)).filter(
      ({ filter }) => !JSON.stringify(filter).includes(erasable.source.id),
    ),
    totals: await readTotals(instance, ours),
    erasable: { ...erasable, ...(await listRecords(instance, { source_id: erasable.source.id })) },
    archived: (await instance.control("objects", "archive/")).length,
    searched: await search(world),
  };
}
