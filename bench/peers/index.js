// Starts the peers, each as one process on loopback, with all that it would fetch from elsewhere turned off.
import { execFileSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { chmodSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { parseEnv } from 'node:util';
import { freePort, launch, pause, TOOLS } from '../../end2end/support/programs.js';
import { startBarePage } from '../bare-pages.js';
import { button, CHAT_COMPLETIONS, OUR_PAGE, startFloorRelay } from '../subjects.js';

const FOLDER = join(TOOLS, 'peers');
const read = (name, upstream) =>
  readFileSync(join(import.meta.dirname, name), 'utf8').replaceAll('UPSTREAM', upstream.url);

export const install = () => execFileSync(join(import.meta.dirname, 'install'), [FOLDER], { stdio: 'inherit' });

/** `describe` gives the command, its arguments and its environment, for a port and an empty folder. */
async function serve(readyPath, describe) {
  const [port, home] = [await freePort(), mkdtempSync(join(tmpdir(), 'peer-'))];
  const [[command, args, env], url, start] = [describe(`${port}`, home), `http://127.0.0.1:${port}`, performance.now()];
  const program = launch(command, args, { cwd: home, env: { PATH: process.env.PATH, HOME: home, ...env } });
  while (!(await fetch(url + readyPath).catch(() => null))?.ok) {
    if (performance.now() - start > 300_000) throw new Error(`${command} did not start:\n${program.output}`);
    await pause(20);
  }
  const end = () => program.end('SIGKILL').then(() => rmSync(home, { recursive: true }));
  return { url, pid: program.pid, startMs: performance.now() - start, end };
}

async function openWebUi(upstream) {
  const peer = await serve('/health', (port, home) => [
    join(FOLDER, 'owui/bin/open-webui'),
    ['serve', '--host', '127.0.0.1', '--port', port],
    { ...parseEnv(read('owui.env', upstream)), DATA_DIR: home },
  ]);
  const headers = { 'content-type': 'application/json' };
  const post = async (path, body) =>
    (await fetch(`${peer.url}/api/v1${path}`, { method: 'POST', headers, body: JSON.stringify(body) })).json();
  const { token } = await post('/auths/signin', { email: '', password: '' });
  headers.authorization = `Bearer ${token}`;
  await post('/users/user/settings/update', { ui: { showChangelog: false, version: '0.12.4' } });

  async function storeChat(_, turns) {
    const ids = turns.map(() => randomUUID());
    const stored = (turn, index) => {
      const links = { id: ids[index], parentId: ids[index - 1] ?? null, childrenIds: ids.slice(index + 1, index + 2) };
      return { ...turn, ...links, model: 'bench', done: true, timestamp: 1_700_000_000 + index };
    };
    const messages = turns.map(stored);
    const history = { currentId: ids.at(-1), messages: Object.fromEntries(messages.map((one) => [one.id, one])) };
    return `/c/${(await post('/chats/new', { chat: { title: 'Long chat', models: ['bench'], history, messages } })).id}`;
  }
  const driver = {
    composer: (page) => page.locator('#chat-input'),
    send: (page) => page.locator('#send-message-button'),
    stop: button('Stop'),
    answer: '#response-content-container',
    localStorage: [{ name: 'token', value: token }],
    storeChat,
  };
  return { ...peer, headers, driver, relay: { ...CHAT_COMPLETIONS, path: '/api/chat/completions' } };
}

async function liteLlm(upstream) {
  const key = `sk-${randomUUID()}`;
  const lists = ['MODEL_COST_MAP', 'ANTHROPIC_BETA_HEADERS', 'AUTOROUTER_PRESETS', 'BLOG_POSTS', 'POLICY_TEMPLATES'];
  const peer = await serve('/health/liveliness', (port, home) => {
    writeFileSync(join(home, 'litellm.yaml'), read('litellm.yaml', upstream));
    const env = {
      LITELLM_MASTER_KEY: key,
      ...Object.fromEntries(lists.map((name) => [`LITELLM_LOCAL_${name}`, 'True'])),
    };
    return [
      join(FOLDER, 'litellm/bin/litellm'),
      ['--config', 'litellm.yaml', '--host', '127.0.0.1', '--port', port],
      env,
    ];
  });
  return { ...peer, headers: { authorization: `Bearer ${key}` }, relay: CHAT_COMPLETIONS };
}

async function aiSdk(upstream) {
  const peer = await serve('/', (port) => [process.execPath, [join(FOLDER, 'aisdk.js'), port, `${upstream.url}/v1`]]);
  const read = (_, data) => (data === '[DONE]' ? { done: true } : { text: JSON.parse(data).delta });
  return { ...peer, relay: { path: '/', body: (message) => ({ message }), read } };
}

/** Its own server runs only to hand out the page. Then nginx serves that, uncompressed as it was, before the mock. */
async function llamaUi(upstream) {
  const folder = mkdtempSync(join(tmpdir(), 'llama-ui-'));
  chmodSync(folder, 0o755);
  const own = await serve('/', (port) => [join(FOLDER, 'llama/bin/llama-server'), ['--offline', '--port', port]]);
  for (const name of ['', 'bundle.js', 'bundle.css']) {
    writeFileSync(join(folder, name || 'index.html'), await (await fetch(`${own.url}/${name}`)).bytes());
  }
  await own.end();
  const settings = { n_ctx: 131072, params: {} };
  const props = {
    model_alias: 'bench',
    model_path: 'bench',
    total_slots: 1,
    modalities: {},
    default_generation_settings: settings,
  };
  const types = 'types { text/html html; text/css css; text/javascript js; } default_type application/json;';
  const nginx = await startFloorRelay(upstream, {
    directives: `root ${folder}; ${types} location = /props { return 200 '${JSON.stringify(props)}'; }`,
  });
  const composer = (page) => page.getByPlaceholder('Type a message');
  const end = () => nginx.end().then(() => rmSync(folder, { recursive: true }));
  return { url: nginx.url, end, driver: { ...OUR_PAGE, composer, answer: '.agentic-content' } };
}

export const RELAYS = { 'Open WebUI': openWebUi, LiteLLM: liteLlm, 'AI SDK': aiSdk };

export const PAGES = {
  'Open WebUI': openWebUi,
  'llama.cpp': llamaUi,
  Streamdown: (upstream) => startBarePage(upstream, join(FOLDER, 'dist'), 'streamdown.js', 'streamdown.css'),
};
