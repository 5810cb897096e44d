// The most streams that this machine holds, with the load generator and the mock on the same cores.
import { printTable } from './measure.js';
import { warmUp, wave } from './streams.js';
import { startBrooklet, startFloorRelay } from './subjects.js';

const [MAX_ADDED_MS, STARTS_A_SECOND, OVERLAP_SECONDS] = [250, 250, 8];
/** Tokens a second, and the numbers of streams to try. */
const STEPS = [
  [50, [750, 1000, 1250, 1500, 2000]],
  [5, [3000, 3500, 4000, 5000, 6000, 7500, 9500]],
];
const RELAYS = {
  Brooklet: (upstream) => startBrooklet(upstream, { BROOKLET_MAX_ANSWERS: '10000' }),
  nginx: (upstream) => startFloorRelay(upstream, { connections: 19_900 }),
};

/** Each stream lasts until all have begun, and a while more. */
function load(subject, count, rate) {
  const rampMs = (1000 * count) / STARTS_A_SECOND;
  const tokens = rate * (rampMs / 1000 + OVERLAP_SECONDS);
  return wave(subject, count, { tokens, rate, rampMs, timeoutMs: 2 * rampMs + 30_000 });
}

export async function limit(upstream) {
  const rows = [];
  await warmUp(upstream);
  for (const [rate, counts] of STEPS) {
    const direct = {};
    for (const [name, start] of Object.entries(RELAYS)) {
      const subject = await start(upstream);
      await warmUp(subject);
      for (const count of counts) {
        direct[count] ??= await load(upstream, count, rate);
        const { whole, at, peakMiB } = await load(subject, count, rate);
        const added = Math.max(...['firstMs', 'totalMs'].map((key) => at(key, 99) - direct[count].at(key, 99)));
        rows.push([`${name}, ${rate} tokens/s`, count, whole, added, peakMiB]);
        if (whole < count || added > MAX_ADDED_MS) break;
      }
      await subject.end();
    }
  }
  printTable('The limit', ['', 'Streams', 'Whole', 'Added to the first or last token, p99, ms', 'MiB'], rows);
}
