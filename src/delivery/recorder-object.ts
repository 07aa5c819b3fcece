// Each write to History takes several calls to D1, however little it holds, and destinations are
// spread over many isolates. So they pass their small reports to a few recorder objects, which
// write them together. A call returns once its report is stored, so a recorder can lose nothing.
import { DurableObject } from "cloudflare:workers";
import type { Env } from "../env";
import type { RecorderCall, RecorderCalls } from "../model/rpc/delivery-calls";
import type { OutcomeReport } from "../model/rpc/outcomes";
import { LoadMeter } from "../runtime/load-meter";
import { WriteQueue } from "../runtime/write-queue";
import { recordReports } from "../store/records/reports";

export class RecorderObject extends DurableObject<Env> implements RecorderCalls {
  readonly #load = new LoadMeter();
  readonly #queue = new WriteQueue<OutcomeReport>((reports) => recordReports(this.env, reports));

  async record({ report, bytes, width }: RecorderCall): Promise<{ width: number }> {
    this.#load.count(width, Date.now());
    await this.#queue.add(report, bytes);
    return { width: this.#load.widthNeeded(Date.now()) };
  }
}
