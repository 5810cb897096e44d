// Times each feature at a usual size and at ten times that. Nothing should take much over ten times as long.
import { execFile } from 'node:child_process';
import { randomBytes, randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { crc32, deflateSync } from 'node:zlib';
import { BINARY } from '../end2end/support/server.js';
import { answer, prompt } from './documents.js';
import { importFile, writeExport } from './exports.js';
import { percentile, printTable, timed } from './measure.js';
import { send } from './streams.js';
import { startBrooklet } from './subjects.js';

const PASSWORD = 'correct horse';

const post = (body, method = 'POST') => ({ method, body: Buffer.isBuffer(body) ? body : JSON.stringify(body) });
const newFile = ({ server }) => join(server.folder, randomUUID());
const command = ({ server }, ...args) => promisify(execFile)(BINARY, args, { env: server.env });

async function answered(brooklet, spec, fields) {
  const result = await send(brooklet, prompt({ rate: 0, seed: 7, ...spec }), { fields });
  if (result.text !== answer({ seed: 7, ...spec })) throw new Error(JSON.stringify(result.error ?? result.status));
  return result;
}

async function withChats(brooklet, chats, length) {
  const path = newFile(brooklet);
  await writeExport(path, chats, length);
  await importFile(brooklet, path);
  return JSON.parse(await brooklet.ask('/api/conversations')).conversations[0].id;
}

/** Grey, with a little noise, as a photograph has. */
function png(pixels) {
  const side = Math.round(Math.sqrt(pixels));
  const rows = randomBytes(side * (side + 1)).map((byte, index) => (index % (side + 1) ? 120 + (byte & 7) : 0));
  const word = (number) => Buffer.from(number.toString(16).padStart(8, '0'), 'hex');
  const chunk = (body) => Buffer.concat([word(body.length - 4), body, word(crc32(body))]);
  const header = Buffer.concat([Buffer.from('IHDR'), word(side), word(side), Buffer.from([8, 0, 0, 0, 0])]);
  const bodies = [header, Buffer.concat([Buffer.from('IDAT'), deflateSync(rows)]), Buffer.from('IEND')];
  return Buffer.concat([Buffer.from('89504e470d0a1a0a', 'hex'), ...bodies.map(chunk)]);
}

const protocol = (connection) => (brooklet, tokens) => () =>
  answered(brooklet, { doc: 'mixed', tokens }, { connection, model: 'bench' });

const page = (doc) => async (brooklet, tokens) => {
  const { start } = await answered(brooklet, { doc, tokens });
  return () => brooklet.ask(`/c/${start.conversation_id}`);
};

const upload = (make) => (brooklet, size) => {
  const bytes = make(size);
  return () => brooklet.ask('/api/files', post(bytes));
};

const importing = (run) => async (brooklet, chats) => {
  const path = newFile(brooklet);
  await writeExport(path, chats);
  // A second import of the file would find all there.
  return Object.assign(() => run(brooklet, path), { isOnce: true });
};

const stored = (run) => async (brooklet, chats) => {
  await withChats(brooklet, chats);
  return () => run(brooklet);
};

/** Each has a name, its usual size, and what prepares a server and gives the work to time. */
const CASES = [
  ['Chat Completions: tokens, as fast as they come', 8000, protocol('openai')],
  ['Responses: tokens', 8000, protocol('azure')],
  ['Anthropic: tokens', 8000, protocol('anthropic')],
  ['Gemini: tokens', 8000, protocol('gemini')],
  ...[100_000, 400_000].map((bytes) => [
    'A tool call: bytes of arguments',
    bytes,
    (brooklet, call) => () => answered(brooklet, { doc: 'prose', tokens: 10, call }, { tools: ['calculate'] }),
  ]),
  ...[50, 500].map((turns) => [
    'A further turn: turns before it',
    turns,
    async (brooklet, turns) => {
      const conversation_id = await withChats(brooklet, 1, 2 * turns);
      return () => answered(brooklet, { doc: 'prose', tokens: 10 }, { conversation_id });
    },
  ]),
  [
    'The page of a long chat: turns',
    500,
    async (brooklet, turns) => {
      const id = await withChats(brooklet, 1, 2 * turns);
      return () => brooklet.ask(`/c/${id}`);
    },
  ],
  ...['mixed', 'code', 'table', 'math', 'nested'].map((doc) => [
    `The page of a ${doc} answer: tokens`,
    8000,
    page(doc),
  ]),
  ['Attaching text: bytes', 300_000, upload((bytes) => Buffer.alloc(bytes, 'some text\n'))],
  ['Attaching an image: pixels', 2_400_000, upload(png)],
  ['Import, by the API: chats', 30, importing(importFile)],
  ['Import, by the command: chats', 30, importing((brooklet, path) => command(brooklet, 'import', path))],
  ['Export, by the API: chats', 30, stored((brooklet) => brooklet.ask('/api/export'))],
  ['Export, by the command: chats', 30, stored((brooklet) => command(brooklet, 'export', newFile(brooklet)))],
  ['Backup: chats', 30, stored((brooklet) => command(brooklet, 'backup', newFile(brooklet)))],
  [
    'Signing in by password: people at once',
    1,
    async (brooklet, people) => {
      await brooklet.ask('/api/account/password', post({ password: PASSWORD }, 'PUT'));
      const signIn = () => brooklet.ask('/api/sign-in', post({ name: 'owner', password: PASSWORD }));
      return () => Promise.all(Array.from({ length: people }, signIn));
    },
  ],
];

export async function features(upstream, { runs }) {
  const [settings, rows] = [
    { AZURE_OPENAI_ENDPOINT: `${upstream.url}/v1`, ANTHROPIC_BASE_URL: upstream.url, GEMINI_BASE_URL: upstream.url },
    [],
  ];
  for (const [name, usual, prepare] of CASES) {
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
  printTable('Features', ['', 'Size', 'ms', 'At 10x, ms', 'Growth'], rows);
}
