import { perSecond, sum } from "../support/statistics.js";
import { reach } from "../support/wait.js";
import { Flow } from "./flow.js";
import { startSink } from "./sink.js";

const ROUTES_AT_ONCE = 20;
const flowsOfSubjects = new Map();

/** How often each subject has delivered twice, or turned a webhook away, in the whole run. */
export const mishaps = () =>
  [...flowsOfSubjects].map(([subject, tallies]) => ({
    subject,
    duplicates: sum(tallies.map(({ duplicates }) => duplicates)),
    resent: sum(tallies.map(({ resent }) => resent)),
  }));

/** A running subject with a receiver behind it. */
export class Trial {
  #lastTarget = 0;

  static async start(scope, subject) {
    const sink = await startSink(scope);
    scope.onEnd(() => {
      const tallies = sink.flows.map(({ duplicates, resent }) => ({ duplicates, resent }));
      flowsOfSubjects.set(subject.name, [...(flowsOfSubjects.get(subject.name) ?? []), ...tallies]);
    });
    return Object.assign(new Trial(), {
      scope,
      subject,
      sink,
      recordedBefore: await subject.count?.("SUCCESSFUL"),
    });
  }

  /** A source with `fanOut` connections. `beside` is a route whose destinations it shares. */
  async route({ fanOut = 1, beside, ...settings } = {}) {
    const targets = beside?.targets ?? Array.from({ length: fanOut }, () => ++this.#lastTarget);
    const urls = targets.map(this.sink.urlOf);
    const route = await this.subject.route({
      urls,
      destinationIds: beside?.destinationIds,
      ...settings,
    });
    const { origin, pathname: path } = new URL(route.url);
    return { ...route, targets, path, origins: this.subject.origins ?? [origin] };
  }

  async routes(count, settings) {
    const made = [];
    while (made.length < count) {
      const length = Math.min(ROUTES_AT_ONCE, count - made.length);
      made.push(...(await Promise.all(Array.from({ length }, () => this.route(settings)))));
    }
    return made;
  }

  flow(routes, options) {
    return new Flow(this.sink, [routes].flat(), options);
  }

  /** Waits until the subject's own records show every delivery that the receiver has accepted. */
  async recorded() {
    if (!this.subject.count) return;
    const delivered = sum(this.sink.flows.map((flow) => flow.delivered));
    const read = async () => (await this.subject.count("SUCCESSFUL")) - this.recordedBefore;
    await reach("deliveries were recorded", delivered, read, 50);
  }

  /** Deliveries per second, from the first send until all have arrived and are recorded. */
  async rate(flow, count, connections) {
    const [startedAt, before] = [performance.now(), flow.expected];
    await flow.send(count, connections);
    await flow.arrived();
    await this.recorded();
    return perSecond(flow.expected - before, startedAt);
  }

  /** The same, after a run that warms up the compilers and the connections. */
  async warmRate(flow, count, connections) {
    await this.rate(flow, Math.ceil(count / 5), connections);
    return this.rate(flow, count, connections);
  }
}
