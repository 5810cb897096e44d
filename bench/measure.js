// Clocks, percentiles, tables, and what /proc says of a process.
import { readdirSync, readFileSync } from 'node:fs';

export const percentile = (values, p) =>
  values.toSorted((a, b) => a - b)[Math.max(0, Math.ceil((values.length * p) / 100) - 1)];

export async function timed(work) {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

/** Runs `measure` so many times, and gives the median of each figure in what it returns. */
export async function medians(runs, measure) {
  const results = [];
  while (results.length < runs) results.push(await measure());
  const median = (key) =>
    percentile(
      results.map((result) => result[key]),
      50,
    );
  return Object.fromEntries(Object.keys(results[0]).map((key) => [key, median(key)]));
}

export function shown(value) {
  if (typeof value !== 'number') return value ?? '';
  if (!Number.isFinite(value)) return 'never';
  return value.toLocaleString(
    'en',
    Math.abs(value) < 100 ? { maximumSignificantDigits: 2 } : { maximumFractionDigits: 0 },
  );
}

/** In Markdown. */
export function printTable(title, head, rows) {
  const line = (cells) => `| ${cells.map(shown).join(' | ')} |`;
  console.log([`\n## ${title}\n`, line(head), `|---|${'--:|'.repeat(head.length - 1)}`, ...rows.map(line)].join('\n'));
}

/** `results` has the figures of Brooklet, of the floor and of each peer, by name. Less is better unless it is a count. */
export function printRatios(title, results, counts = /Whole|Goes on/) {
  const [[, ours], [, floor], ...peers] = Object.entries(results);
  const ratio = (a, b) => (a > 0 && b > 0 && Number.isFinite(a / b) ? `${shown(a / b)}x` : '');
  const row = (figure) => {
    const best = Math.min(...peers.map(([, peer]) => peer[figure] ?? Infinity));
    const ratios = counts.test(figure) ? ['', ''] : [ratio(ours[figure], floor[figure]), ratio(best, ours[figure])];
    return [figure, ...Object.values(results).map((result) => result[figure]), ...ratios];
  };
  printTable(title, ['', ...Object.keys(results), 'Ours / floor', 'Best peer / ours'], Object.keys(ours).map(row));
}

/** CPU time and resident memory of a process and its descendants. */
export function treeUsage(rootPid) {
  const all = readdirSync('/proc')
    .filter((name) => /^\d+$/.test(name))
    .flatMap(readProcess);
  const tree = all.filter(({ pid }) => pid === rootPid);
  if (!tree.length) throw new Error(`no process ${rootPid}`);
  for (const { pid } of tree) tree.push(...all.filter(({ parent }) => parent === pid));
  const sum = (key) => tree.reduce((total, process) => total + process[key], 0);
  return { cpuMs: sum('cpuMs'), rssMiB: sum('rssMiB') };
}

function readProcess(pid) {
  try {
    const stat = readFileSync(`/proc/${pid}/stat`, 'utf8');
    const fields = stat
      .slice(stat.lastIndexOf(')') + 2)
      .split(' ')
      .map(Number);
    // Ticks of 10 ms, those of children that have exited included, and pages of 4 KiB.
    const ticks = fields[11] + fields[12] + fields[13] + fields[14];
    return { pid: +pid, parent: fields[1], cpuMs: ticks * 10, rssMiB: fields[21] / 256 };
  } catch {
    // It has exited meanwhile.
    return [];
  }
}
