import { expect, test } from "vitest";
import { LoadMeter } from "../../../src/runtime/load-meter";

test.each([
  [10, 1],
  [200, 1],
  [900, 4],
  [1900, 8],
])("Workers that make %i calls a second settle on %i ingest objects", (rate, objects) => {
  const meters = Array.from({ length: 32 }, () => new LoadMeter());
  const widths = Array(17).fill(1);
  const turns = Array(17).fill(0);
  for (let call = 0; call < 10 * rate; call++) {
    const [worker, now] = [call % widths.length, (1000 * call) / rate];
    const meter = meters[(worker + turns[worker]++) % widths[worker]];
    meter.count(widths[worker], now);
    widths[worker] = meter.widthNeeded(now);
  }
  for (const width of widths) expect(Math.abs(width - objects)).toBeLessThanOrEqual(objects / 4);
});
