// Starts what is measured. Each gives its `url`, `pid` and `end`, and how to ask it: `relay` or `driver`.
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { statSync } from 'node:fs';
import { startNginx } from '../end2end/support/nginx.js';
import { BINARY, Server } from '../end2end/support/server.js';
import { timed } from './measure.js';

export const CHAT_COMPLETIONS = {
  path: '/v1/chat/completions',
  body: (content) => ({ model: 'bench', stream: true, messages: [{ role: 'user', content }] }),
  read: (_, data) => (data === '[DONE]' ? { done: true } : { text: JSON.parse(data).choices?.[0]?.delta?.content }),
};

const OUR_EVENTS = {
  path: '/api/chat/stream',
  body: (message) => ({ message }),
  read: (event, data) => ({
    text: event === 'delta' && JSON.parse(data).text,
    [event]: event === 'delta' || JSON.parse(data),
  }),
};

export const button = (name) => (page) => page.getByRole('button', { name, exact: true });

/** For any page that follows our contract. `answer` is a selector whose last match is the newest answer. */
export const OUR_PAGE = {
  composer: (page) => page.getByRole('textbox', { name: 'Message', exact: true }),
  send: button('Send'),
  stop: button('Stop'),
  answer: '[data-role=assistant]',
};

/** `records` has what became of each request that had an id. */
export async function startUpstream() {
  const child = fork(new URL('upstream.js', import.meta.url));
  const [{ origin }] = await once(child, 'message');
  const records = {};
  child.on('message', (record) => (records[record.id] = { ...records[record.id], ...record }));
  return { url: origin, pid: child.pid, relay: CHAT_COMPLETIONS, records, end: () => child.disconnect() };
}

/** With its default settings. A browser has a sign-in's cookie, and a script a personal API token. */
export async function startBrooklet(upstream, settings) {
  const server = new Server({ OPENAI_BASE_URL: `${upstream.url}/v1`, BROOKLET_TOKEN: '', ...settings });
  const startMs = await timed(() => server.start());
  const post = (path, body, headers) =>
    fetch(`${server.url}/api${path}`, { method: 'POST', body: JSON.stringify(body), headers });
  const [cookie] = (await post('/sign-in', { token: server.signInPath.split('#')[1] })).headers
    .get('set-cookie')
    .split(';');
  const headers = { authorization: `Bearer ${(await (await post('/account/tokens', {}, { cookie })).json()).secret}` };
  const [name, value] = cookie.split('=');

  async function ask(path, init) {
    const response = await fetch(server.url + path, { headers, ...init });
    if (!response.ok) throw new Error(`${path}: ${await response.text()}`);
    return Buffer.from(await response.arrayBuffer());
  }

  /** The mock writes the answers. */
  async function storeChat(_, turns) {
    let conversation_id;
    for (const { content } of turns.filter(({ role }) => role === 'user')) {
      const events = await (
        await post('/chat/stream', { message: `${content} rate=0`, conversation_id }, headers)
      ).text();
      [, conversation_id] = /"conversation_id":"([^"]+)"/.exec(events);
    }
    return `/c/${conversation_id}`;
  }

  return {
    url: server.url,
    pid: server.program.pid,
    end: () => server.remove(),
    relay: OUR_EVENTS,
    driver: { ...OUR_PAGE, storeChat, cookies: [{ name, value, url: server.url }] },
    sizeMB: statSync(BINARY).size / 1e6,
    ...{ server, headers, startMs, ask },
  };
}

/** The relay's floor: it copies bytes, and stores nothing. */
export async function startFloorRelay(upstream, { directives = '', connections } = {}) {
  const proxy = `location /v1/ { proxy_pass ${upstream.url}; proxy_http_version 1.1; proxy_buffering off; }`;
  const nginx = await startNginx(
    (port) => `server { listen 127.0.0.1:${port} backlog=4096; ${proxy} ${directives} }`,
    null,
    connections,
  );
  return { ...nginx, url: `http://127.0.0.1:${nginx.port}`, relay: CHAT_COMPLETIONS };
}
