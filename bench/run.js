// Measures Brooklet beside its floors, and prints tables in Markdown. docs/performance.md explains them.
import { availableParallelism, cpus } from 'node:os';
import { parseArgs } from 'node:util';
import { startUpstream } from './subjects.js';

const PARTS = ['relay', 'browser', 'features', 'history', 'replicas', 'limit', 'soak'];
const USAGE = `node bench/run.js [--peers] [--runs 3] [--scale 1] [--shapes mixed,code,table] [${PARTS.join('|')}]...`;

const text = (fallback) => ({ type: 'string', default: fallback });
const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { peers: { type: 'boolean' }, runs: text('3'), scale: text('1'), shapes: text('mixed,code,table') },
});
if (!positionals.every((part) => PARTS.includes(part))) throw new Error(USAGE);

const peers = values.peers ? await import('./peers/index.js') : undefined;
peers?.install();
const options = { peers, runs: +values.runs, scale: +values.scale, shapes: values.shapes.split(',').filter(Boolean) };
console.log(`${availableParallelism()} cores of ${cpus()[0].model}, Node ${process.version}`);

const upstream = await startUpstream();
for (const part of positionals.length ? positionals : ['relay', 'browser']) {
  await (await import(`./${part}.js`))[part](upstream, options);
}
upstream.end();
