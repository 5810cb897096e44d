// Many streams through each relay, set against the same load sent straight to the mock.
import { medians, printRatios, treeUsage } from './measure.js';
import { warmUp, wave } from './streams.js';
import { startBrooklet, startFloorRelay } from './subjects.js';

export async function relay(upstream, { peers, runs }) {
  const results = {};
  await warmUp(upstream);
  for (const [name, start] of Object.entries({ Brooklet: startBrooklet, nginx: startFloorRelay, ...peers?.RELAYS })) {
    const subject = await start(upstream);
    const figures = {
      'Start until ready, ms': subject.startMs,
      'Memory when idle, MiB': treeUsage(subject.pid).rssMiB,
    };
    await warmUp(subject);
    for (const count of [100, 1000]) {
      // An overloaded peer is still busy with one run when the next begins.
      const isOverloaded = count > 100 && name in (peers?.RELAYS ?? {});
      const found = await medians(isOverloaded ? 1 : runs, async () => {
        const [direct, relayed] = [await wave(upstream, count), await wave(subject, count)];
        const added = (p) => relayed.at('firstMs', p) - direct.at('firstMs', p);
        return {
          [`Whole of ${count} streams`]: relayed.whole,
          [`CPU a token at ${count}, µs`]: relayed.cpuUsPerToken,
          [`Added to the first token at ${count}, p50, ms`]: added(50),
          [`Added to the first token at ${count}, p99, ms`]: added(99),
          [`Memory at ${count}, MiB`]: relayed.peakMiB,
        };
      });
      Object.assign(figures, found);
    }
    results[name] = { ...figures, 'The binary, MB': subject.sizeMB };
    await subject.end();
  }
  printRatios('At the server', results);
  return results;
}
