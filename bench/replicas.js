// Streams on PostgreSQL and Redis: viewed on the replica that writes them, and on the other.
import { POSTGRES, startDatabases } from '../end2end/support/databases.js';
import { Server } from '../end2end/support/server.js';
import { percentile, printTable } from './measure.js';
import { warmUp, wave } from './streams.js';
import { startBrooklet } from './subjects.js';

/** How much later than its sender a viewer on the other replica has an answer's end. */
async function crossing(brooklet, other) {
  const sent = await fetch(`${brooklet.url}/api/pages/p/send`, {
    method: 'POST',
    headers: brooklet.headers,
    body: '{"message":"tokens=50 rate=50"}',
  });
  const path = `/api/messages/${(await sent.json()).messages[1].id}/stream`;
  const endOn = async (url) =>
    (await (await fetch(url + path, { headers: brooklet.headers })).text()).includes('"complete"') && performance.now();
  const [here, there] = await Promise.all([endOn(brooklet.url), endOn(other.url)]);
  return here && there ? there - here : Infinity;
}

export async function replicas(upstream) {
  if (!POSTGRES) throw new Error('run this as: POSTGRES_FSYNC=on scripts/with-postgres node bench/run.js replicas');
  const databases = await startDatabases();
  const [brooklet, rows] = [await startBrooklet(upstream, databases.settings), []];
  const other = new Server({ ...brooklet.server.env, BROOKLET_ADDR: '127.0.0.1:0' });
  await other.start();
  await Promise.all([warmUp(upstream), warmUp(brooklet)]);
  for (const count of [100, 1000]) {
    const [direct, relayed] = [await wave(upstream, count), await wave(brooklet, count)];
    const added = (p) => relayed.at('firstMs', p) - direct.at('firstMs', p);
    const lags = await Promise.all(Array.from({ length: count / 10 }, () => crossing(brooklet, other)));
    rows.push([count, relayed.whole, added(50), added(99), percentile(lags, 50), percentile(lags, 99)]);
  }
  const head = [
    'Streams',
    'Whole',
    'Added to the first token, p50, ms',
    'p99',
    'The end on the other replica, p50, ms',
    'p99',
  ];
  printTable('Two replicas', head, rows);
  await Promise.all([brooklet.end(), other.remove()]);
  await databases.end();
}
