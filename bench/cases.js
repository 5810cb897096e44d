// Times a feature at a usual size and at ten times that. Nothing should take much over ten times as long.
import { randomBytes, randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { crc32, deflateSync } from 'node:zlib';
import { answer, prompt } from './documents.js';
import { importFile, writeExport } from './exports.js';
import { percentile, printTable, timed } from './measure.js';
import { send } from './streams.js';
import { startBrooklet } from './subjects.js';

export const PASSWORD = 'correct horse';

export const post = (body, method = 'POST') => ({ method, body: Buffer.isBuffer(body) ? body : JSON.stringify(body) });
export const newFile = ({ server }) => join(server.folder, randomUUID());

export async function answered(brooklet, spec, fields) {
  const result = await send(brooklet, prompt({ rate: 0, seed: 7, ...spec }), { fields });
  if (result.text !== answer({ seed: 7, ...spec })) throw new Error(JSON.stringify(result.error ?? result.status));
  return result;
}

export async function withChats(brooklet, chats, length) {
  const path = newFile(brooklet);
  await writeExport(path, chats, length);
  await importFile(brooklet, path);
  return JSON.parse(await brooklet.ask('/api/conversations')).conversations[0].id;
}

/** Grey, with a little noise, as a photograph has. */
export function png(pixels) {
  const side = Math.round(Math.sqrt(pixels));
  const rows = randomBytes(side * (side + 1)).map((byte, index) => (index % (side + 1) ? 120 + (byte & 7) : 0));
  const word = (number) => Buffer.from(number.toString(16).padStart(8, '0'), 'hex');
  const chunk = (body) => Buffer.concat([word(body.length - 4), body, word(crc32(body))]);
  const header = Buffer.concat([Buffer.from('IHDR'), word(side), word(side), Buffer.from([8, 0, 0, 0, 0])]);
  const bodies = [header, Buffer.concat([Buffer.from('IDAT'), deflateSync(rows)]), Buffer.from('IEND')];
  return Buffer.concat([Buffer.from('89504e470d0a1a0a', 'hex'), ...bodies.map(chunk)]);
}

/** Each case has a name, its usual size, and what prepares a fresh server and gives the work to time. */
export async function timeCases(title, cases, upstream, runs) {
  const [settings, rows] = [
    { AZURE_OPENAI_ENDPOINT: `${upstream.url}/v1`, ANTHROPIC_BASE_URL: upstream.url, GEMINI_BASE_URL: upstream.url },
    [],
  ];
  for (const [name, usual, prepare] of cases) {
    const medians = [];
    for (const size of [usual, 10 * usual]) {
      const brooklet = await startBrooklet(upstream, settings);
      const [work, times] = [await prepare(brooklet, size), []];
      while (times.length < (work.isOnce ? 1 : runs)) times.push(await timed(work));
      medians.push(percentile(times, 50));
      await brooklet.end();
    }
    rows.push([name, usual, ...medians, medians[1] / medians[0]]);
  }
  printTable(title, ['', 'Size', 'ms', 'At 10x, ms', 'Growth'], rows);
}
