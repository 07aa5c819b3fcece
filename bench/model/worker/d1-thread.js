// The entry module of a Worker of its own, whose one object makes all isolates' calls to D1.
import { DurableObject } from "cloudflare:workers";
import { bytesOf, runOnD1 } from "../../../test/support/deployment/bindings.js";
import { Thread, wait } from "./clock.js";

export class D1Thread extends DurableObject {
  #thread = new Thread();
  #totals = { d1Calls: 0, d1RowsWritten: 0, d1RowsRead: 0 };
  #stalledMs = 0;

  async run(request) {
    const { d1 } = this.env.MODEL;
    if (this.#thread.backlogMs > d1.overloadedAfterMs)
      throw new Error("D1_ERROR: D1 DB is overloaded. Requests queued for too long.");
    const msFor = (data) => (d1.kibMs * bytesOf(data)) / 1024;
    await wait(this.#thread.book(d1.callMs + msFor(request.statements)));
    const answers = await runOnD1(this.env, request);

    const rows = (kind) => answers.reduce((sum, { meta }) => sum + meta[kind], 0);
    const [written, read] = [rows("rows_written"), rows("rows_read")];
    this.#totals.d1Calls++;
    this.#totals.d1RowsWritten += written;
    this.#totals.d1RowsRead += read;
    const writingMs = written > 0 ? d1.commitMs + written * d1.rowWrittenMs : 0;
    const ms = writingMs + read * d1.rowReadMs + msFor(answers.map(({ results }) => results));
    await wait(this.#thread.book(ms) + ms);
    return answers;
  }

  stall(ms) {
    this.#thread.book(ms);
    this.#stalledMs += ms;
  }

  totals() {
    return { ...this.#totals, d1BusyMs: this.#thread.busyMs - this.#stalledMs };
  }
}

export default {};
