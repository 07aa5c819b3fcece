import { DurableObject } from "cloudflare:workers";
import type { Env } from "../../env";
import { logError } from "../../log";
import type { CourierCalls } from "../../model/rpc/delivery-calls";
import { nameOf } from "../../runtime/object-name";
import { runCourier } from "./courier";

/**
 * Stands in for a courier that the Queue has not started. Its name is its destination's id and a
 * number. It works from its own alarm, so calls between it and the destination do not nest.
 */
export class CourierObject extends DurableObject<Env> implements CourierCalls {
  readonly #name = nameOf(this.ctx);

  start(): void {
    void this.ctx.storage.setAlarm(Date.now());
  }

  override async alarm(): Promise<void> {
    const [destinationId = "", number] = this.#name.split("/");
    await runCourier(this.env, destinationId, Number(number)).catch((error) =>
      logError("courier.failed", error, { destination_id: destinationId }),
    );
  }
}
