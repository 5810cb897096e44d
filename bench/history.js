// Imports a large made-up ChatGPT export, and times the list, search and opening a chat on it.
//   node end2end/bench/history.js [CHATS]
import { once } from 'node:events';
import { createReadStream, createWriteStream, readFileSync, statSync } from 'node:fs';
import { request } from 'node:http';
import { join } from 'node:path';
import { finished, pipeline } from 'node:stream/promises';
import { pause } from '../support/programs.js';
import { startProvider } from '../support/provider.js';
import { Server } from '../support/server.js';

const CHATS = Number(process.argv[2] ?? 10_000);
const MESSAGES = 50;
const SAMPLES = 200;

let seed = 1;
function random() {
  seed = (seed * 48271) % 2147483647;
  return seed / 2147483647;
}

const spell = (letters, length) =>
  Array.from({ length }, () => letters[Math.floor(random() * letters.length)]).join('');
const range = (first, count) => Array.from({ length: count }, (_, index) => String.fromCodePoint(first + index * 7));
const vocabulary = (letters, length) => Array.from({ length: 50_000 }, () => spell(letters, length()));
const LATIN = vocabulary('etaoinshrdlcumwfgypb', () => 2 + Math.floor(random() * 8));
const KOREAN = vocabulary(range(0xac00, 800), () => 2 + Math.floor(random() * 3));
/** By Zipf's law, so that the commonest word is in most messages. */
const word = (words) => words[Math.floor(words.length ** random()) - 1];

function prose(words, count) {
  return Array.from({ length: count }, () => word(words) + (random() < 0.1 ? '.' : '')).join(' ');
}

function chat(number) {
  const [words, mapping] = [number % 5 ? LATIN : KOREAN, { root: { parent: null, message: null } }];
  const time = 1_600_000_000 + number * 3600;
  for (let index = 0; index < MESSAGES; index++) {
    const role = index % 2 ? 'assistant' : 'user';
    const content = { content_type: 'text', parts: [prose(words, index % 2 ? 300 : 30)] };
    // Real exports have about as much metadata as text.
    const metadata = { model_slug: 'gpt-5', request_id: crypto.randomUUID(), padding: '-'.repeat(550) };
    const message = { id: crypto.randomUUID(), author: { role }, create_time: time + index, content, metadata };
    mapping[`${number}-${index}`] = { parent: index ? `${number}-${index - 1}` : 'root', message };
  }
  return { conversation_id: `chat-${number}`, title: prose(words, 4), create_time: time, mapping };
}

async function writeExport(path) {
  const file = createWriteStream(path);
  for (let number = 0; number < CHATS; number++) {
    if (!file.write((number ? ',' : '[') + JSON.stringify(chat(number)))) await once(file, 'drain');
  }
  await finished(file.end(']'));
}

async function timed(work) {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

function summary(times) {
  const at = (share) => Number(times.toSorted((a, b) => a - b)[Math.ceil(share * times.length) - 1].toFixed(1));
  return { 'p50 ms': at(0.5), 'p95 ms': at(0.95), 'max ms': at(1) };
}

async function sample(path) {
  const times = [];
  for (let index = 0; index < SAMPLES; index++) {
    const url = server.url + path(index);
    times.push(
      await timed(async () => {
        const response = await fetch(url, { headers: { authorization: 'Bearer token' } });
        if (!response.ok) throw new Error(`${url}: ${await response.text()}`);
        await response.arrayBuffer();
      }),
    );
  }
  return summary(times);
}

/** A whole short answer, from the request to `done`. */
async function answer() {
  const response = server.api('/chat/stream', { message: 'Hello' });
  (await provider.call()).text('Hi').finish();
  await (await response).text();
}

async function importWhileChatting(path) {
  const upload = request(`${server.url}/api/import`, { method: 'POST', headers: { authorization: 'Bearer token' } });
  await Promise.all([pipeline(createReadStream(path), upload), once(upload, 'response')]);
  const times = [];
  for (;;) {
    const report = await (await server.api('/import')).json();
    if (!report.running && report.imported !== CHATS) throw new Error(JSON.stringify(report));
    if (!report.running) return times;
    times.push(await timed(answer));
    await pause(200);
  }
}

const provider = await startProvider([{ id: 'mock' }]);
const server = new Server({ OPENAI_BASE_URL: `${provider.origin}/v1` });
try {
  await server.start();
  const path = join(server.folder, 'export.json');
  await writeExport(path);
  let answers;
  const seconds = (await timed(async () => (answers = await importWhileChatting(path)))) / 1000;
  const peak = readFileSync(`/proc/${server.program.pid}/status`, 'utf8').match(/VmHWM:\s+(\d+)/)[1] / 1024;
  const [exported, stored] = [path, join(server.folder, 'brooklet.db')].map((file) =>
    Math.round(statSync(file).size / 1e6),
  );
  console.log(`${CHATS} chats, ${CHATS * MESSAGES} messages, ${exported} MB: imported in ${seconds.toFixed(1)} s`);
  console.log(`Peak memory ${Math.round(peak)} MiB; database ${stored} MB`);

  const ids = [];
  for (let index = 0; index < SAMPLES; index++) {
    const after = `${(1_600_000_000 + Math.ceil(random() * CHATS) * 3600) * 1000}.`;
    ids.push((await (await server.api(`/conversations?after=${after}`)).json()).conversations[0].id);
  }
  const search = (query) => sample(() => `/api/conversations?q=${encodeURIComponent(query())}`);
  console.table({
    'An answer during the import': summary(answers),
    'The list': await sample(() => '/api/conversations'),
    'The sidebar': await sample(() => '/api/parts/sidebar?pages=1'),
    'Opening a chat, as JSON': await sample((index) => `/api/conversations/${ids[index]}`),
    'Opening a chat, as a page': await sample((index) => `/c/${ids[index]}`),
    'Search: a word': await search(() => word(LATIN)),
    'Search: two words': await search(() => `${word(LATIN)} ${word(LATIN)}`),
    'Search: two letters': await search(() => word(LATIN).slice(0, 2)),
    'Search: two Korean characters': await search(() => word(KOREAN).slice(-2)),
    'Search: no hit': await search(() => spell('xzqj', 6)),
  });
} finally {
  await server.remove();
  provider.close();
}
