// History as plain lists in memory: what every read of the real one must agree with.
const WAITING = ["QUEUED", "SCHEDULED", "HOLD"];
const originOf = (record) => record.origin_seq ?? record.seq;

export class PlainHistory {
  requests = [];
  events = [];
  attempts = [];
  executions = [];

  constructor(sourceOf) {
    this.sourceOf = sourceOf;
  }

  requestOf({ owner, request_seq }) {
    return this.requests.find((r) => r.owner === this.sourceOf[owner] && r.seq === request_seq);
  }

  report({ connection_id: owner, attempt_seqs: _, ...state }) {
    const request = this.requestOf({ owner, ...state });
    if (!request) return;
    const known = this.events.find((e) => e.owner === owner && e.seq === state.seq);
    const rank = (e) => [Number(e.status === "SUCCESSFUL"), e.stamp];
    const [now, before] = [rank(state), rank(known ?? { stamp: -1 })];
    if ((now[0] - before[0] || now[1] - before[1]) <= 0) return;
    this.events = this.events.filter((e) => e !== known);
    this.events.push({ ...state, owner, request_id: request.id, dismissed: known?.dismissed });
  }

  attempt({ connection_id: owner, origin_seq: _, ...attempt }) {
    const event = this.events.find((e) => e.owner === owner && e.seq === attempt.event_seq);
    if (!event || this.attempts.some((a) => a.owner === owner && a.seq === attempt.seq)) return;
    const status = attempt.error_code ? "FAILED" : "SUCCESSFUL";
    this.attempts.push({ ...attempt, owner, status, request_id: event.request_id });
  }

  views(subject) {
    if (subject !== "events") return this[subject];
    return this.events.map((event) => {
      const all = this.events.filter(
        (e) => e.owner === event.owner && originOf(e) === originOf(event),
      );
      const covered = all.some(
        (e) => e.retry_kind && ["SUCCESSFUL", ...WAITING].includes(e.status),
      );
      const isLatest = !all.some((e) => e.status === "FAILED" && e.seq > event.seq);
      return {
        ...event,
        unresolved: event.status === "FAILED" && isLatest && !covered && !event.dismissed,
      };
    });
  }

  select({ subject, owners, facets, from = 0, to = Number.POSITIVE_INFINITY }) {
    const fits = (view) =>
      facets.flatMap(Object.entries).every(([name, values]) => values.includes(view[name]));
    return this.views(subject)
      .filter(
        (view) =>
          (owners?.includes(view.owner) ?? true) && view.seq >= from && view.seq < to && fits(view),
      )
      .sort((a, b) => a.seq - b.seq || a.owner.localeCompare(b.owner));
  }

  waitingOf(owner) {
    return this.events.filter((e) => e.owner === owner && WAITING.includes(e.status));
  }

  remove(source, origins) {
    const gone = this.requests.filter((r) => r.owner === source && origins.includes(originOf(r)));
    const ids = new Set(gone.map(({ id }) => id));
    this.requests = this.requests.filter(({ id }) => !ids.has(id));
    for (const subject of ["events", "attempts", "executions"]) {
      this[subject] = this[subject].filter(({ request_id }) => !ids.has(request_id));
    }
  }

  /** The originals of a source whose whole family finished before the cut-off. */
  expired(source, cutoff) {
    const own = this.requests.filter(({ owner }) => owner === source);
    const stays = (request) =>
      request.seq >= cutoff ||
      this.events.some(
        (e) =>
          e.request_id === request.id &&
          (WAITING.includes(e.status) || Math.max(e.seq, e.stamp) >= cutoff),
      );
    const kept = own.filter(stays).map(originOf);
    return own.map(originOf).filter((origin) => !kept.includes(origin));
  }
}
