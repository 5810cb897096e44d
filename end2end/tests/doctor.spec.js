// The stream doctor, as a command and as a page, against real proxies.
import { execFile } from 'node:child_process';
import { startCaddy } from '../support/caddy.js';
import { test as base, expect, inspect } from '../support/fixtures.js';
import { bareSite, shippedSite, startNginx } from '../support/nginx.js';
import { BINARY } from '../support/server.js';

const CAUSES = ['Buffering', 'Compression', 'Idle timeout', 'HTTP/1.1'];
const GZIP = 'gzip on; gzip_types text/event-stream;';
const IGNORE = 'proxy_ignore_headers X-Accel-Buffering;';
const HOST = 'proxy_set_header Host $http_host;';

const test = base.extend({
  inFront: async ({ server, context }, use) => {
    let proxy;
    await use(async (start, scheme) => {
      proxy = await start(server);
      return { url: `${scheme}://127.0.0.1:${proxy.port}`, certificate: proxy.certificate };
    });
    await Promise.all(context.pages().map((page) => page.close()));
    await proxy?.end();
  },
});
test.use({ settings: { BROOKLET_HEARTBEAT: '2s' }, ignoreHTTPSErrors: true });

const nginx = (directives) => (server) => startNginx(bareSite(HOST + directives), server);
const named = (text) => CAUSES.filter((cause) => text.includes(`${cause}:`));

const PATHS = [
  ['the shipped nginx config', (server) => startNginx(shippedSite, server), 'https', [], 10],
  ['the shipped Caddyfile', startCaddy, 'https', [], 10],
  ['an nginx whose gzip flushes', nginx(GZIP), 'http', ['HTTP/1.1'], 10],
  ['an nginx that ignores our header', nginx(IGNORE), 'http', ['Buffering', 'HTTP/1.1'], 1],
  [
    'an nginx with gzip that ignores our header',
    nginx(GZIP + IGNORE),
    'http',
    ['Buffering', 'Compression', 'HTTP/1.1'],
    1,
  ],
  ['an nginx with too short a timeout', nginx('proxy_read_timeout 1s;'), 'http', ['Idle timeout', 'HTTP/1.1'], 10],
];

for (const [name, start, scheme, causes, distinct] of PATHS) {
  test(`the doctor examines ${name}`, async ({ inFront, server, provider, newTab, allowErrors }) => {
    const { url, certificate } = await inFront(start, scheme);
    const isWell = causes.every((cause) => cause === 'HTTP/1.1');
    const { error, output } = await new Promise((resolve) => {
      execFile(BINARY, ['doctor', url], { env: { SSL_CERT_FILE: certificate } }, (error, output) =>
        resolve({ error, output }),
      );
    });
    expect([named(output), error?.code ?? 0], output).toEqual([causes, isWell ? 0 : 1]);
    expect(output).toContain(`Distinct arrival times: ${distinct} for 10 events`);
    expect(output.match(/ ms {2}\| *\*/g)).toHaveLength(10);

    // These proxies also cut or hold the chat page's feed.
    allowErrors(/ERR_INCOMPLETE_CHUNKED_ENCODING/);
    const { page } = await newTab(url + server.signInPath);
    await page.goto(`${url}/doctor`);
    await page.locator('html[data-hydrated]').waitFor();
    await page.getByRole('button', { name: 'Run the test' }).click();
    await expect(page.locator('.timeline b')).toHaveCount(10);
    const said = await page.locator('#diagnosis').innerText();
    expect([named(said), said.includes('Streams pass well')], said).toEqual([causes, isWell]);
    await inspect(page, 'doctor');
    expect(provider.calls).toEqual([]);
  });
}
