/** One call's latency, around its median. It runs in Node and in the Worker. */
export function drawLatency(medianMs, { sigma, slowShare, slowFactor }) {
  const normal =
    Math.sqrt(-2 * Math.log(1 - Math.random())) * Math.cos(2 * Math.PI * Math.random());
  return medianMs * Math.exp(sigma * normal) * (Math.random() < slowShare ? slowFactor : 1);
}
