// Each test gets its own provider, server and signed-in page. A console error fails it.
import AxeBuilder from '@axe-core/playwright';
import { test as base, expect } from '@playwright/test';
import { Chat } from './chat.js';
import { startProvider } from './provider.js';
import { Server } from './server.js';

export { expect };

export const test = base.extend({
  settings: [{}, { option: true }],
  listing: [{ models: [{ id: 'brook-small' }, { id: 'brook-large' }] }, { option: true }],

  provider: async ({ listing }, use) => {
    const provider = await startProvider(listing.models);
    await use(provider);
    provider.close();
  },

  server: async ({ provider, settings }, use) => {
    const server = new Server({ OPENAI_BASE_URL: `${provider.origin}/v1`, ...settings });
    await server.start();
    await use(server);
    await server.remove();
    expect(server.program.output).not.toMatch(/panicked|ERROR/);
  },

  // Chromium logs each failed request. A test that causes one says so with `allowErrors`.
  allowErrors: [
    async ({ context, server: _outlivesThePages }, use) => {
      const errors = [];
      const allowed = [];
      context.on('console', (message) => message.type() === 'error' && errors.push(message.text()));
      context.on('weberror', (error) => errors.push(error.error().stack));
      await use((pattern) => allowed.push(pattern));
      expect(errors.filter((error) => !allowed.some((pattern) => pattern.test(error)))).toEqual([]);
    },
    { auto: true },
  ],

  chat: async ({ page, server, provider }, use) => {
    await use(await new Chat(page, provider).open(server.url + server.signInPath));
  },

  newTab: ({ context, provider }, use) => use(async (url) => new Chat(await context.newPage(), provider).open(url)),
});

export const LOOKS = {
  light: {},
  dark: { colorScheme: 'dark' },
  phone: { viewport: { width: 360, height: 740 }, hasTouch: true, isMobile: true },
};

/** Checks that the page is accessible and fits the screen, and leaves a screenshot of it. */
export async function inspect(page, state) {
  // A page can be hydrated before its first frame, and until then Chromium fails or hangs on a screenshot.
  await page.waitForFunction(() => performance.getEntriesByName('first-contentful-paint').length);
  await page.screenshot({ path: test.info().outputPath(`${state}.png`) });
  const { violations } = await new AxeBuilder({ page }).analyze();
  const serious = violations.filter(({ impact }) => impact === 'serious' || impact === 'critical');
  expect(serious.map(({ id, nodes }) => `${state}: ${id}: ${nodes[0].html}`)).toEqual([]);
  for (const box of await page.locator('main, .scroller, :popover-open, dialog[open]').all()) {
    expect(await box.evaluate((element) => element.scrollWidth - element.clientWidth), state).toBe(0);
  }
}

export const words = (from, to) => Array.from({ length: to - from + 1 }, (_, index) => `w${from + index} `);

export const paragraphs = (count) => words(1, count).join('\n\n').concat('\n\n');
