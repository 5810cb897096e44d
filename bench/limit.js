// The most streams that this machine holds, with the load generator and the mock on the same cores.
import { printTable } from './measure.js';
import { warmUp, wave } from './streams.js';
import { startBrooklet, startFloorRelay } from './subjects.js';

const MAX_DELAY_MS = 250;
const [STARTS_A_SECOND, OVERLAP_SECONDS] = [250, 8];
const STEPS = { 50: [1000, 1500, 2000, 2500, 3000], 5: [5000, 7500, 9500] };

/** Each stream lasts until all have begun, and a while more. Its delay is that of its first token, or of its last. */
async function step(subject, count, rate) {
  const rampMs = (1000 * count) / STARTS_A_SECOND;
  const tokens = rate * (rampMs / 1000 + OVERLAP_SECONDS);
  const { whole, at, peakMiB } = await wave(subject, count, { tokens, rate, rampMs, timeoutMs: 2 * rampMs + 30_000 });
  const delay = Math.max(at('firstMs', 99), at('totalMs', 99) - ((tokens - 1) * 1000) / rate);
  return { whole, delay, peakMiB };
}

export async function limit(upstream) {
  const rows = [];
  for (const [rate, counts] of Object.entries(STEPS)) {
    for (const [name, start] of Object.entries({
      Brooklet: startBrooklet,
      nginx: (upstream) => startFloorRelay(upstream, { connections: 19_900 }),
    })) {
      const subject = await start(upstream);
      await warmUp(subject);
      for (const count of counts) {
        const { whole, delay, peakMiB } = await step(subject, count, +rate);
        rows.push([`${name}, ${rate} tokens/s`, count, whole, delay, peakMiB]);
        if (whole < count || delay > MAX_DELAY_MS) break;
      }
      await subject.end();
    }
  }
  printTable('The limit', ['', 'Streams', 'Whole', 'p99 delay, ms', 'MiB'], rows);
}
