// Each test gets its own provider, server and signed-in page. A console error fails it.
import { test as base, expect } from '@playwright/test';
import { Chat } from './chat.js';
import { startProvider } from './provider.js';
import { Server } from './server.js';

export { expect };

export const test = base.extend({
  settings: [{}, { option: true }],

  // biome-ignore lint/correctness/noEmptyPattern: Playwright reads a fixture's needs from this pattern.
  provider: async ({}, use) => {
    const provider = await startProvider();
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

export const words = (from, to) => Array.from({ length: to - from + 1 }, (_, index) => `w${from + index} `);

export const paragraphs = (count) => words(1, count).join('\n\n').concat('\n\n');
