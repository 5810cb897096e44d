// Makes up ChatGPT exports, and imports them.
import { once } from 'node:events';
import { createReadStream, createWriteStream } from 'node:fs';
import { request } from 'node:http';
import { finished, pipeline } from 'node:stream/promises';
import { pause } from '../end2end/support/programs.js';

let seed = 1;
export function random() {
  seed = (seed * 48271) % 2147483647;
  return seed / 2147483647;
}

export const spell = (letters, length) =>
  Array.from({ length }, () => letters[Math.floor(random() * letters.length)]).join('');
const range = (first, count) => Array.from({ length: count }, (_, index) => String.fromCodePoint(first + index * 7));
const vocabulary = (letters, length) => Array.from({ length: 50_000 }, () => spell(letters, length()));
export const LATIN = vocabulary('etaoinshrdlcumwfgypb', () => 2 + Math.floor(random() * 8));
export const KOREAN = vocabulary(range(0xac00, 800), () => 2 + Math.floor(random() * 3));
/** By Zipf's law, so that the commonest word is in most messages. */
export const word = (words) => words[Math.floor(words.length ** random()) - 1];

function prose(words, count) {
  return Array.from({ length: count }, () => word(words) + (random() < 0.1 ? '.' : '')).join(' ');
}

function chat(number, length) {
  const [words, mapping] = [number % 5 ? LATIN : KOREAN, { root: { parent: null, message: null } }];
  const time = 1_600_000_000 + number * 3600;
  for (let index = 0; index < length; index++) {
    const role = index % 2 ? 'assistant' : 'user';
    const content = { content_type: 'text', parts: [prose(words, index % 2 ? 300 : 30)] };
    // Real exports have about as much metadata as text.
    const metadata = { model_slug: 'gpt-5', request_id: crypto.randomUUID(), padding: '-'.repeat(550) };
    const message = { id: crypto.randomUUID(), author: { role }, create_time: time + index, content, metadata };
    mapping[`${number}-${index}`] = { parent: index ? `${number}-${index - 1}` : 'root', message };
  }
  return { conversation_id: `chat-${length}-${number}`, title: prose(words, 4), create_time: time, mapping };
}

export async function writeExport(path, chats, length = 50) {
  const file = createWriteStream(path);
  for (let number = 0; number < chats; number++) {
    if (!file.write((number ? ',' : '[') + JSON.stringify(chat(number, length)))) await once(file, 'drain');
  }
  await finished(file.end(']'));
}

/** `meanwhile` is repeated until it has ended. */
export async function importFile(brooklet, path, meanwhile = () => pause(10)) {
  const upload = request(`${brooklet.url}/api/import`, { method: 'POST', headers: brooklet.headers });
  await Promise.all([pipeline(createReadStream(path), upload), once(upload, 'response')]);
  for (;;) {
    const report = JSON.parse(await brooklet.ask('/api/import'));
    if (report.error || report.skipped) throw new Error(JSON.stringify(report));
    if (!report.running) return;
    await meanwhile();
  }
}
