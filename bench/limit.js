// The most streams that this machine holds, with the load generator and the mock on the same cores.
import { printTable } from './measure.js';
import { warmUp, wave } from './streams.js';
import { startBrooklet, startFloorRelay } from './subjects.js';

const MAX_DELAY_MS = 250;
const SECONDS = 15;
const STEPS = { 50: [500, 1000, 1500, 2000, 3000], 5: [2500, 5000, 7500, 9500] };

/** All the streams overlap. A stream's delay is that of its first token, or of its last beyond its pace. */
async function step(subject, count, rate) {
  const tokens = rate * SECONDS;
  const { whole, at, peakMiB } = await wave(subject, count, { tokens, rate, rampMs: 12_000, timeoutMs: 45_000 });
  return [count, whole, Math.max(at('firstMs', 99), at('totalMs', 99) - ((tokens - 1) * 1000) / rate), peakMiB];
}

export async function limit(upstream) {
  const rows = [];
  for (const [rate, counts] of Object.entries(STEPS)) {
    for (const [name, start] of Object.entries({ Brooklet: startBrooklet, nginx: startFloorRelay })) {
      const subject = await start(upstream);
      await warmUp(subject);
      for (const count of counts) {
        const [, whole, delay] =
          rows[rows.push([`${name}, ${rate} tokens/s`, ...(await step(subject, count, +rate))]) - 1].slice(1);
        if (whole < count || delay > MAX_DELAY_MS) break;
      }
      await subject.end();
    }
  }
  printTable('The limit', ['', 'Streams', 'Whole', 'p99 delay, ms', 'MiB'], rows);
}
