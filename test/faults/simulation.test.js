import { test } from "vitest";
import { simulate } from "./simulation/simulate.js";

// `npm run soak:seeds` runs hundreds.
test.concurrent.for([1, 2, 3, 4])(
  "seed %i loses nothing and breaks no limit",
  async (seed, { expect }) => {
    const { problems, figures } = await simulate(seed);
    expect(problems).toEqual([]);
    expect(figures.delivered).toBeGreaterThan(0);
  },
  240_000,
);
