import { test as base, expect, words } from '../support/fixtures.js';
import { bareSite, shippedSite, startNginx } from '../support/nginx.js';
import { pause } from '../support/programs.js';

const GAP_MS = 200;
const GZIP = 'gzip on; gzip_types text/event-stream;';
const IGNORE = 'proxy_ignore_headers X-Accel-Buffering;';

const test = base.extend({
  nginx: async ({ server, context }, use) => {
    let nginx;
    await use(async (site) => {
      nginx = await startNginx(site, server);
      return nginx.port;
    });
    // First, so that no page sees its feed cut.
    await Promise.all(context.pages().map((page) => page.close()));
    await nginx?.end();
  },
});
test.use({
  settings: { BROOKLET_HEARTBEAT: '300ms', BROOKLET_PUBLIC_URL: 'https://chat.test' },
  ignoreHTTPSErrors: true,
});

/** Asks as a script that accepts gzip, and notes when each delta arrives. */
async function watch(port) {
  const init = { method: 'POST', body: '{"message":"Hello"}', headers: { authorization: 'Bearer token' } };
  const response = await fetch(`http://127.0.0.1:${port}/api/chat/stream`, init);
  const result = { headers: response.headers, body: '', arrivals: [] };
  for await (const text of response.body.pipeThrough(new TextDecoderStream())) {
    result.body += text;
    while (result.arrivals.length < result.body.split('event: delta').length - 1) result.arrivals.push(Date.now());
  }
  return result;
}

for (const [name, directives, separateArrivals] of [
  ['default settings', '', 10],
  ['buffering off', 'proxy_buffering off;', 10],
  ['gzip on for event streams', GZIP, 10],
  ['X-Accel-Buffering ignored', IGNORE, 1],
  ['X-Accel-Buffering ignored, and gzip on', GZIP + IGNORE, 1],
]) {
  test(`with ${name}, ten paced deltas arrive in ${separateArrivals}`, async ({ nginx, provider }) => {
    const watching = watch(await nginx(bareSite(directives)));
    const call = await provider.call();
    const start = Date.now();
    (await call.paced(words(1, 10), GAP_MS)).finish();
    const { headers, arrivals } = await watching;
    console.log(`${name}: ${arrivals.map((time) => time - start).join(' ')} ms`);
    expect(arrivals).toHaveLength(10);
    const separate = arrivals.filter((time, index) => !index || time - arrivals[index - 1] > GAP_MS / 10);
    expect(separate).toHaveLength(separateArrivals);
    expect(headers.get('content-encoding')).toBe(directives.includes(GZIP) ? 'gzip' : null);
    expect(headers.has('x-accel-buffering')).toBe(false);
  });
}

test('a silent model outlives a short proxy_read_timeout', async ({ nginx, provider }) => {
  const watching = watch(await nginx(bareSite('proxy_read_timeout 1500ms;')));
  const call = await provider.call();
  await pause(4500);
  call.text('At last').finish();
  expect((await watching).body).toMatch(/: ping.*At last.*"status":"complete"/s);
});

test('a browser chats through the shipped config, over HTTP/2', async ({ nginx, server, newTab, context }) => {
  const chat = await newTab(`https://chat.test:${await nginx(shippedSite)}${server.signInPath}`);
  const feed = chat.page.waitForResponse('**/feed');
  const call = (await chat.ask()).text('One');
  await expect(chat.text).toHaveText('One');
  expect((await feed).headers()['x-accel-buffering']).toBe('no');
  await chat.reload();
  call.text(' two');
  await expect(chat.text).toHaveText('One two');
  await chat.button('Stop').click();
  await call.closed();
  await chat.is('stopped');
  expect(await chat.page.evaluate(() => performance.getEntriesByType('navigation')[0].nextHopProtocol)).toBe('h2');
  const cookies = (await context.cookies()).filter(({ name }) => name !== 'brooklet_zone');
  expect(cookies).toMatchObject([{ secure: true, httpOnly: true }]);

  // Past the limit that nginx has for other requests.
  const chats = JSON.stringify([{ uuid: 'a', chat_messages: [{ sender: 'human', text: 'Q' }] }]).padEnd(35e6);
  await chat.button('Import and export').click();
  await chat.page
    .getByLabel('Choose a file')
    .setInputFiles({ name: 'a.json', mimeType: 'application/json', buffer: Buffer.from(chats) });
  await expect(chat.page.locator('.report')).toContainText('1 imported', { timeout: 20_000 });
});
