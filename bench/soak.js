// Twenty minutes of answers that end in every way. It fails if a stored text is wrong, or anything keeps growing.
import { readdirSync, statSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { pause } from '../end2end/support/programs.js';
import { answer, prompt } from './documents.js';
import { percentile, printTable, treeUsage } from './measure.js';
import { send } from './streams.js';
import { startBrooklet } from './subjects.js';

const [USERS, MINUTES] = [100, 20];

/** Reads until some text has come, and then drops the connection. */
async function leaveEarly(brooklet, spec) {
  const abort = new AbortController();
  return send(brooklet, prompt(spec), {
    signal: abort.signal,
    onText: (_, { text }) => text.length > 100 && abort.abort(),
  });
}

/** Each plays one answer, and gives its `start`, the status that it must have, and the text if that is known. */
const WAYS = {
  async complete(brooklet, spec) {
    return { ...(await send(brooklet, prompt(spec))), status: 'complete', text: answer(spec) };
  },
  async stopped(brooklet, spec) {
    let stopping;
    const stop = ({ start }) => brooklet.ask(`/api/messages/${start.message_id}/stop`, { method: 'POST' });
    const result = await send(brooklet, prompt({ ...spec, tokens: 5000 }), {
      onText: (_, soFar) => (stopping ??= pause(1000).then(() => stop(soFar))),
    });
    await stopping;
    return { ...result, status: 'stopped', whole: answer({ ...spec, tokens: 5000 }) };
  },
  async reloaded(brooklet, spec) {
    const { start } = await leaveEarly(brooklet, spec);
    await brooklet.ask(`/c/${start.conversation_id}`);
    await brooklet.ask(`/api/messages/${start.message_id}/stream`);
    return { start, status: 'complete', text: answer(spec) };
  },
  async left(brooklet, spec) {
    const { start } = await leaveEarly(brooklet, { ...spec, tokens: 5000 });
    await pause(10_000);
    return { start, status: 'interrupted', whole: answer({ ...spec, tokens: 5000 }) };
  },
  async cut(brooklet, spec) {
    return {
      ...(await send(brooklet, prompt({ ...spec, cut: 100 }))),
      status: 'failed',
      text: answer(spec).slice(0, 400),
    };
  },
  async unread(brooklet, spec) {
    // One in fifty is too large for the sockets' buffers.
    const long = spec.seed % 50 ? spec : { ...spec, tokens: 200_000, rate: 0 };
    const fields = { keep_answering: true };
    const { start } = await send(brooklet, prompt(long), { fields });
    const socket = connect({ host: '127.0.0.1', port: brooklet.server.port })
      .pause()
      .on('error', () => {});
    const head = `GET /api/messages/${start.message_id}/stream HTTP/1.1\r\nhost: localhost\r\nauthorization: ${brooklet.headers.authorization}`;
    socket.write(`${head}\r\n\r\n`);
    setTimeout(() => socket.destroy(), 90_000).unref();
    socket.unref();
    return { start, status: 'complete', text: answer(long) };
  },
};

async function check(brooklet, { start, status, text, whole }) {
  for (;;) {
    const [, stored] = JSON.parse(await brooklet.ask(`/api/conversations/${start.conversation_id}`)).messages;
    if (stored.status !== 'streaming') {
      return (
        stored.status === status && stored.text === (text ?? stored.text) && (whole ?? text).startsWith(stored.text)
      );
    }
    await pause(500);
  }
}

export async function soak(upstream, { scale }) {
  const [brooklet, ways, counts] = [await startBrooklet(upstream), Object.values(WAYS), { answers: 0, wrong: 0 }];
  const [minutes, samples] = [Math.round(MINUTES * scale), []];
  let [seed, isOn] = [0, true];
  const user = async (_, number) => {
    for (await pause(50 * number); isOn; counts.answers++) {
      const played = await ways[++seed % ways.length](brooklet, {
        doc: 'mixed',
        tokens: 250,
        rate: 50,
        seed: Math.floor(seed / ways.length),
      });
      if (!(await check(brooklet, played))) counts.wrong++;
    }
  };
  const sample = async () => [
    treeUsage(brooklet.pid).rssMiB,
    +/^brooklet_tasks (\d+)/m.exec(await brooklet.ask('/metrics'))[1],
    readdirSync(`/proc/${brooklet.pid}/fd`).length,
    statSync(join(brooklet.server.folder, 'brooklet.db-wal')).size / 1e6,
  ];
  const users = Promise.all(Array.from({ length: USERS }, user));
  while (samples.length < 12 * minutes) samples.push(await pause(5000).then(sample));
  isOn = false;
  await users;

  const quarter = (number) => {
    const part = samples.slice(3 * minutes * number, 3 * minutes * (number + 1));
    return [0, 1, 2, 3].map((column) =>
      percentile(
        part.map((row) => row[column]),
        50,
      ),
    );
  };
  const quarters = [0, 1, 2, 3].map(quarter);
  const title = `A soak of ${minutes} minutes: ${counts.answers} answers, ${counts.wrong} stored wrongly`;
  printTable(
    title,
    ['Quarter', 'MiB', 'Tasks', 'Files', 'WAL, MB'],
    quarters.map((row, index) => [index + 1, ...row]),
  );
  if (counts.wrong || quarters[3].some((value, column) => value > 1.15 * quarters[2][column])) process.exitCode = 1;
  await brooklet.end();
}
