// Measures Brooklet beside its floors, and prints tables in Markdown. docs/performance.md explains them.
import { writeFileSync } from 'node:fs';
import { availableParallelism, cpus } from 'node:os';
import { parseArgs } from 'node:util';
import { chart } from './chart.js';
import { startUpstream } from './subjects.js';

const PARTS = ['relay', 'browser', 'features', 'pages', 'history', 'replicas', 'limit', 'soak'];
const USAGE = `node bench/run.js [--peers] [--runs 3] [--scale 1] [--shapes mixed,code,table] [--chart FILE.svg] [PART]...
The parts are: ${PARTS.join(', ')}. The first two are the default.`;

const text = (fallback) => ({ type: 'string', default: fallback });
const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    peers: { type: 'boolean' },
    chart: text(''),
    runs: text('3'),
    scale: text('1'),
    shapes: text('mixed,code,table'),
  },
});
if (!positionals.every((part) => PARTS.includes(part))) throw new Error(USAGE);

const peers = values.peers ? await import('./peers/index.js') : undefined;
peers?.install();
const options = { peers, runs: +values.runs, scale: +values.scale, shapes: values.shapes.split(',').filter(Boolean) };
console.log(`${availableParallelism()} cores of ${cpus()[0].model}, Node ${process.version}`);

const [upstream, tables] = [await startUpstream(), []];
for (const part of positionals.length ? positionals : ['relay', 'browser']) {
  tables.push((await (await import(`./${part}.js`))[part](upstream, options)) ?? {});
}
upstream.end();
if (values.chart) writeFileSync(values.chart, chart(tables));
