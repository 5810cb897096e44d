// Imports a large export while chatting, and times the list, search and opening a chat on it.
// Under scripts/with-postgres, it runs on PostgreSQL.
import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { POSTGRES, startDatabases } from '../end2end/support/databases.js';
import { pause } from '../end2end/support/programs.js';
import { importFile, KOREAN, LATIN, random, spell, word, writeExport } from './exports.js';
import { percentile, printTable, timed } from './measure.js';
import { send } from './streams.js';
import { startBrooklet } from './subjects.js';

const SAMPLES = 200;

export async function history(upstream, { scale }) {
  const [chats, databases] = [1000 * scale, POSTGRES && (await startDatabases())];
  const brooklet = await startBrooklet(upstream, databases?.settings);
  const [path, answers] = [join(brooklet.server.folder, 'export.json'), []];
  await writeExport(path, chats);
  const chat = async () => answers.push((await send(brooklet, 'tokens=10 rate=0')).totalMs) && pause(200);
  const ms = await timed(() => importFile(brooklet, path, chat));
  const megabytes = (file) => statSync(file, { throwIfNoEntry: false })?.size / 1e6 || '';
  const peak = readFileSync(`/proc/${brooklet.pid}/status`, 'utf8').match(/VmHWM:\s+(\d+)/)[1] / 1024;
  const stored = megabytes(join(brooklet.server.folder, 'brooklet.db'));
  printTable(
    'An import',
    ['Chats', 'MB', 's', 'Peak MiB', 'Database, MB'],
    [[chats, megabytes(path), ms / 1000, peak, stored]],
  );

  const ids = [];
  while (ids.length < SAMPLES) {
    const after = `${(1_600_000_000 + Math.ceil(random() * chats) * 3600) * 1000}.`;
    ids.push(JSON.parse(await brooklet.ask(`/api/conversations?after=${after}`)).conversations[0].id);
  }
  const search = (query) => () => `/api/conversations?q=${encodeURIComponent(query())}`;
  const requests = {
    'The list': () => '/api/conversations',
    'The sidebar': () => '/api/parts/sidebar?pages=1',
    'Opening a chat, as JSON': (id) => `/api/conversations/${id}`,
    'Opening a chat, as a page': (id) => `/c/${id}`,
    'Search: a word': search(() => word(LATIN)),
    'Search: two words': search(() => `${word(LATIN)} ${word(LATIN)}`),
    'Search: two letters': search(() => word(LATIN).slice(0, 2)),
    'Search: two Korean characters': search(() => word(KOREAN).slice(-2)),
    'Search: no hit': search(() => spell('xzqj', 6)),
  };
  const rows = [['A whole answer during the import', answers]];
  for (const [name, path] of Object.entries(requests)) {
    const times = [];
    for (const id of ids) times.push(await timed(() => brooklet.ask(path(id))));
    rows.push([name, times]);
  }
  printTable(
    'History',
    ['', 'p50, ms', 'p95, ms'],
    rows.map(([name, times]) => [name, percentile(times, 50), percentile(times, 95)]),
  );
  await brooklet.end();
  await databases?.end();
}
