// Signing in at a real OpenID provider, which takes any name, and insists on PKCE.
import { generateKeyPairSync } from 'node:crypto';
import { once } from 'node:events';
import { Chat } from '../support/chat.js';
import { test as base, expect, inspect } from '../support/fixtures.js';
import { freePort } from '../support/programs.js';

const SECRET = 'a secret: with+signs%';

const test = base.extend({
  isPublic: [false, { option: true }],
  settings: async ({ isPublic }, use) => {
    const { default: Provider } = await import('oidc-provider');
    const [issuerPort, port] = [await freePort(), await freePort()];
    const client = isPublic ? { token_endpoint_auth_method: 'none' } : { client_secret: SECRET };
    const issuer = new Provider(`http://127.0.0.1:${issuerPort}`, {
      clients: [{ client_id: 'brooklet', redirect_uris: [`http://127.0.0.1:${port}/oidc/callback`], ...client }],
      jwks: { keys: [generateKeyPairSync('rsa', { modulusLength: 2048 }).privateKey.export({ format: 'jwk' })] },
      pkce: { required: () => true },
      claims: { email: ['email', 'email_verified'] },
      ttl: Object.fromEntries(['AccessToken', 'Grant', 'IdToken', 'Interaction', 'Session'].map((name) => [name, 600])),
      findAccount: (_, sub) => ({
        accountId: sub,
        claims: () => ({ sub, email: sub, email_verified: !sub.startsWith('unverified') }),
      }),
    });
    const listener = issuer.listen(issuerPort, '127.0.0.1');
    await once(listener, 'listening');
    await use({
      BROOKLET_ADDR: `127.0.0.1:${port}`,
      BROOKLET_OIDC_ISSUER: issuer.issuer,
      BROOKLET_OIDC_CLIENT_ID: 'brooklet',
      BROOKLET_OIDC_CLIENT_SECRET: isPublic ? '' : SECRET,
      BROOKLET_OIDC_ALLOW: '@team.example',
    });
    listener.close().closeAllConnections();
  },
});

// The provider's own pages ask for a font from the web.
test.beforeEach(({ allowErrors }) => allowErrors(/status of 40[134]|ERR_NAME_NOT_RESOLVED/));

async function signIn(page, url, address) {
  await page.context().clearCookies();
  await page.goto(url);
  await inspect(page, 'sign-in');
  await page.getByRole('link', { name: 'Continue with 127.0.0.1' }).click();
  await page.getByPlaceholder('Enter any login').fill(address);
  await page.getByPlaceholder('and password').fill('any');
  await page.getByRole('button', { name: 'Sign-in' }).click();
  await page.getByRole('button', { name: 'Continue' }).click();
}

const names = async (server) =>
  (await (await server.api('/team')).json()).users.map(({ name, role }) => `${name} ${role}`);

for (const isPublic of [false, true]) {
  test.describe(isPublic ? 'as a public client' : 'with a client secret', () => {
    test.use({ isPublic });

    test('someone on the allow-list gets an account, and finds it again', async ({ page, server, provider }) => {
      await signIn(page, server.url, 'first@team.example');
      const chat = await new Chat(page, provider).ready();
      await chat.exchange('Hello', 'Hi');
      const url = page.url();
      await page.goto('about:blank');
      await signIn(page, url, 'first@team.example');
      await expect((await chat.ready()).text).toHaveText('Hi');
      expect(await names(server)).toEqual(['owner admin', 'first@team.example member']);
    });
  });
}

test('nobody else gets in, and each is told why', async ({ page, server }) => {
  for (const address of ['first@other.example', 'unverified@team.example']) {
    await signIn(page, server.url, address);
    await expect(page.locator('main')).toContainText(new RegExp(`${address}.*may not enter`));
    expect((await page.goto(server.url)).status()).toBe(401);
  }
  await page.context().clearCookies();
  await page.getByRole('link', { name: 'Continue with' }).click();
  await page.getByRole('link', { name: 'Cancel' }).click();
  await expect(page.locator('main')).toContainText('access_denied');
  expect(await names(server)).toEqual(['owner admin']);
});
