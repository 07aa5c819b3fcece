import { startWrapped } from "../subjects/wrapped.js";
import { reach, sleep } from "../support/wait.js";
import { Trial } from "../traffic/trial.js";

const D1_BYTES = 10e9;
/** Upkeep packs a body once it is this old. */
const PACKING_AGE_MS = 5500;
/** Full enough for packing, and not for exporting. */
const SHARE_OF_LIMIT = 0.8;

export const storage = {
  subjects: ["deployed"],
  async run({ scope, scaled }) {
    const instance = await startWrapped(scope);
    const size = async () => (await instance.sql("SELECT 1")).meta.size_after;
    const trial = await Trial.start(scope, instance);
    const flow = trial.flow(await trial.route());
    const [count, emptySize] = [scaled(10_000), await size()];
    await trial.rate(flow, count);
    await sleep(PACKING_AGE_MS);
    await instance.tick();
    const wholeSize = await size();

    await reach("bodies were packed", count, async () => {
      await instance.tick({ D1_SIZE_LIMIT_BYTES: `${(await size()) / SHARE_OF_LIMIT}` });
      return (await instance.sql("SELECT count(pack) AS packed FROM requests")).results[0].packed;
    });
    const bytes = [wholeSize, await size()].map((total) => (total - emptySize) / count);
    return {
      "D1 bytes per 1 KB webhook (whole / body packed to R2)": bytes,
      "Millions of those in 10 GB (whole / body packed to R2)": bytes.map(
        (each) => D1_BYTES / each / 1e6,
      ),
    };
  },
};
