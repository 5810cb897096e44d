// Each feature through the page: from the user's act until its result shows.
import { readFileSync } from 'node:fs';
import { chromium, launchOptions } from '../end2end/support/browser.js';
import { Tab } from './browser.js';
import { answered, newFile, PASSWORD, png, post, timeCases, withChats } from './cases.js';
import { LATIN, writeExport } from './exports.js';

const HYDRATED = 'html[data-hydrated]';

export async function pages(upstream, { runs }) {
  const chrome = await chromium.launch(launchOptions);

  async function open(brooklet, path = '/') {
    await Promise.all(chrome.contexts().map((context) => context.close()));
    const tab = await Tab.open(chrome, brooklet, upstream);
    await tab.page.goto(brooklet.url + path);
    await tab.page.locator(HYDRATED).waitFor();
    return tab;
  }
  // Playwright's own waiting looks too seldom.
  const shows = ({ page }, selector, text = '') =>
    page.waitForFunction(
      ([selector, text]) => document.querySelector(selector)?.textContent.includes(text),
      [selector, text],
    );
  const press = ({ page }, name) => page.getByRole('button', { name, exact: true }).click();

  let seed = 0;
  const asking = (tab, wishes) => async () => {
    const spec = { doc: 'prose', tokens: 10, rate: 0, seed: ++seed, ...wishes };
    await tab.compose(spec);
    await tab.page.keyboard.press('Enter');
    await tab.endShownAt(spec);
    await shows(tab, '.app:not(.busy)');
  };
  const arriving = (doc) => async (brooklet, tokens) =>
    Object.assign(asking(await open(brooklet), { doc, tokens }), { isOnce: true });
  const attaching = (name, make) => async (brooklet, size) => {
    const [tab, buffer] = [await open(brooklet), make(size)];
    const work = async () => {
      await tab.page.locator('#file-input').setInputFiles({ name, mimeType: 'application/octet-stream', buffer });
      await shows(tab, '.uploads a');
    };
    return Object.assign(work, { isOnce: true });
  };

  const cases = [
    ...['mixed', 'math', 'nested'].map((doc) => [`A ${doc} answer, as fast as it comes: tokens`, 8000, arriving(doc)]),
    [
      'A tool call: bytes of arguments',
      100_000,
      async (brooklet, call) => {
        const { start } = await answered(brooklet, { doc: 'prose', tokens: 10 }, { tools: ['calculate'] });
        return asking(await open(brooklet, `/c/${start.conversation_id}`), { call });
      },
    ],
    [
      'A further turn: turns before it',
      500,
      async (brooklet, turns) => asking(await open(brooklet, `/c/${await withChats(brooklet, 1, 2 * turns)}`)),
    ],
    [
      'Search: chats',
      30,
      async (brooklet, chats) => {
        await withChats(brooklet, chats);
        const [tab, words] = [await open(brooklet), LATIN.slice(10).filter((word) => word.length > 4)];
        await tab.page.keyboard.press('Control+k');
        return async () => {
          await tab.page.locator('#query').fill(words[0]);
          await shows(tab, '#hits mark', words.shift());
        };
      },
    ],
    ['Attaching text: bytes', 300_000, attaching('a.txt', (bytes) => Buffer.alloc(bytes, 'some text\n'))],
    ['Attaching an image: pixels', 2_400_000, attaching('a.png', png)],
    [
      'Import: chats',
      30,
      async (brooklet, chats) => {
        const [tab, path] = [await open(brooklet), newFile(brooklet)];
        await writeExport(path, chats);
        await press(tab, 'Import and export');
        const work = async () => {
          await tab.page.locator('[data-import]').setInputFiles(path);
          await shows(tab, '#sheet > div:not(:has([data-poll])) .report', `${chats} imported`);
        };
        return Object.assign(work, { isOnce: true });
      },
    ],
    [
      'Export: chats',
      30,
      async (brooklet, chats) => {
        await withChats(brooklet, chats);
        const tab = await open(brooklet);
        await press(tab, 'Import and export');
        const link = tab.page.getByRole('link', { name: 'Download everything' });
        return async () =>
          readFileSync(await (await Promise.all([tab.page.waitForEvent('download'), link.click()]))[0].path());
      },
    ],
    [
      'Signing in by password, until the chat works: chats',
      30,
      async (brooklet, chats) => {
        await withChats(brooklet, chats);
        await brooklet.ask('/api/account/password', post({ password: PASSWORD }, 'PUT'));
        const tab = await open({ ...brooklet, driver: {} });
        await tab.page.getByLabel('Name').fill('owner');
        await tab.page.getByLabel('Password').fill(PASSWORD);
        const work = () => tab.page.keyboard.press('Enter').then(() => shows(tab, `${HYDRATED} .composer`));
        return Object.assign(work, { isOnce: true });
      },
    ],
  ];
  await timeCases('Features, by the page', cases, upstream, runs);
  await chrome.close();
}
