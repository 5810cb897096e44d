// Draws some of a run's figures as bars, for docs/performance.md.
import { shown } from './measure.js';

const FIGURES = [
  'mixed: main-thread CPU, s',
  'table: main-thread CPU, s',
  'Download until usable, kB',
  'CPU a token at 100, µs',
  'Added to the first token at 100, p50, ms',
  'Memory when idle, MiB',
];
const [COLUMNS, WIDTH, HEIGHT, LABEL, BAR] = [2, 380, 140, 90, 220];
const STYLE = `text { font: 13px system-ui, sans-serif; fill: #5b6563 } .title { font-weight: 600; fill: #1e2424 }
rect { fill: #9aa3a1 } .Brooklet { fill: #0d6e66 } .page { fill: #fcfcfa }`;

/** `tables` has each part's results: figures by subject. */
export function chart(tables) {
  const panel = (figure, index) => {
    const bars = tables
      .flatMap(Object.entries)
      .map(([name, figures]) => [name, figures[figure]])
      .filter(([, value]) => Number.isFinite(value));
    const top = Math.max(...bars.map(([, value]) => value));
    const bar = ([name, value], row) => {
      const [y, width] = [30 + 20 * row, Math.max(1, Math.round((BAR * value) / top))];
      const rect = `<rect class="${name}" x="${LABEL}" y="${y}" width="${width}" height="14"/>`;
      return `<text y="${y + 12}">${name}</text>${rect}<text x="${LABEL + width + 6}" y="${y + 12}">${shown(value)}</text>`;
    };
    const place = `translate(${16 + WIDTH * (index % COLUMNS)} ${8 + HEIGHT * Math.floor(index / COLUMNS)})`;
    return `<g transform="${place}"><text class="title" y="18">${figure}</text>\n${bars.map(bar).join('\n')}</g>`;
  };
  const size = `width="${COLUMNS * WIDTH}" height="${HEIGHT * Math.ceil(FIGURES.length / COLUMNS) + 12}"`;
  const content = [`<style>${STYLE}</style><rect class="page" ${size}/>`, ...FIGURES.map(panel)].join('\n');
  return `<svg xmlns="http://www.w3.org/2000/svg" ${size}>\n${content}\n</svg>\n`;
}
