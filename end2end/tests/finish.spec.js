import { expect, inspect, LOOKS, paragraphs, test } from '../support/fixtures.js';
import { pause } from '../support/programs.js';
import { IS_PACKED } from '../support/server.js';

const DOWNLOAD_BUDGET_BYTES = 550_000;
const ANSWER = `## Why streams stall

A proxy may **hold small writes** until its buffer fills.[^1] With $n$ tokens a second, the wait is $t = \\frac{B}{4n}$.

\`\`\`python
def wait(buffer=4096, rate=50):
    # Seconds until the first word shows, when a token is four bytes long
    return buffer / (4 * rate) if rate else "never"
\`\`\`

| Set-up | First word |
|---|--:|
| Buffered | 20 s |
| \`X-Accel-Buffering: no\` | 0.02 s |

- [x] 응답은 **순서대로** 도착합니다
- [ ] Read [the manual](https://example.com)

[^1]: One memory page, by default.`;

for (const [look, options] of Object.entries(LOOKS)) {
  test.describe(look, () => {
    test.use(options);

    test('every state is accessible and fits the screen', async ({ chat, page }) => {
      const check = (state) => inspect(page, `${look}-${state}`);
      await check('empty');
      await chat.button('Calculator').click();
      let call = (await chat.ask('Why does my stream arrive all at once?')).delta({ reasoning: 'hm' });
      await expect(chat.answer).toContainText('Thinking');
      await check('thinking');
      await call.paced(ANSWER.match(/.{1,40}/gs));
      await check('streaming');
      call.finish();
      await chat.button('Details').click();
      await check('details');

      call = await chat.ask('And at 30 tokens a second?');
      call.tool(0, 'calculate', '{"expression":"4096 / (4 * 30)"}').tool(1, 'calculate', '{}').finish('tool_calls');
      (await chat.provider.call()).text('About 34 seconds.').finish();
      await chat.is('complete');
      await check('tool-call');
      (await chat.ask(`Thanks${'!'.repeat(200)}`)).refuse(402, 'No credit');
      await chat.is('failed');
      await check('failed');
      await chat.button('Settings').click();
      await check('settings');
    });
  });
}

test.describe('on a phone', () => {
  test.use(LOOKS.phone);

  test('the composer and the end of the chat stay above the keyboard', async ({ chat, page }) => {
    await chat.exchange('Hello', `${paragraphs(40)}Last`);
    // With `interactive-widget=resizes-content`, this is what the keyboard does.
    await page.setViewportSize({ width: 360, height: 340 });
    for (const part of [chat.button('Send'), chat.box, chat.text.getByText('Last')]) {
      await expect(part).toBeInViewport({ ratio: 0.99 });
    }
  });

  test('Enter breaks the line, in an edit too, and the button sends', async ({ chat, page, provider }) => {
    await chat.box.pressSequentially('One\ntwo');
    await chat.button('Send').tap();
    (await provider.call()).text('Hi').finish();
    await chat.is('complete');
    await chat.button('Edit').tap();
    await expect(page.getByLabel('Edited text')).toBeFocused();
    await page.keyboard.type('\nthree');
    // A tablet may have a keyboard.
    await page.keyboard.press('Control+Enter');
    expect((await provider.call()).turns).toEqual(['user: One\ntwo\nthree']);
  });

  test('a long formula scrolls, and a right-to-left answer starts at the right', async ({ chat }) => {
    await chat.exchange('Hello', `مرحبا بالعالم\n\nSo $${'a + '.repeat(30)}z$.`);
    await expect(chat.text).toHaveCSS('direction', 'rtl');
    const formula = chat.text.locator('math');
    await expect(formula).toBeInViewport({ ratio: 0.99 });
    expect(await formula.evaluate((math) => math.scrollWidth > math.clientWidth)).toBe(true);
  });

  test('the sidebar is a drawer that closes on a choice', async ({ chat, page }) => {
    await expect(page.getByRole('navigation')).toBeHidden();
    await chat.button('Show or hide the sidebar').tap();
    await expect(page.getByRole('link', { name: 'New chat' })).toBeFocused();
    await page.getByRole('link', { name: 'New chat' }).tap();
    await expect(page.getByRole('navigation')).toBeHidden();
  });
});

test('a chosen theme is there before any script runs', async ({ chat, page }) => {
  await chat.button('Settings').click();
  await page.getByRole('radio', { name: 'Dark' }).check();
  await expect(page.locator('html')).toHaveCSS('color-scheme', 'dark');
  expect(await (await page.reload()).text()).toMatch(/<html[^>]*data-theme="dark"/);
});

test('nothing shifts while a page loads or an answer is written', async ({ chat, page }) => {
  await chat.exchange('Hello', ANSWER);
  await chat.reload();
  const shift = () =>
    page.evaluate(() => {
      const observer = new PerformanceObserver(() => {});
      observer.observe({ type: 'layout-shift', buffered: true });
      return observer.takeRecords().reduce((sum, entry) => sum + (entry.hadRecentInput ? 0 : entry.value), 0);
    });
  // The network is never idle, since the feed stays open.
  await pause(1000);
  expect(await shift()).toBe(0);
  await page.getByRole('link', { name: 'New chat' }).click();
  await expect(chat.answers).toHaveCount(0);
  (await (await chat.ask()).paced(ANSWER.match(/.{1,8}/gs))).finish();
  await chat.is('complete');
  expect(await shift()).toBeLessThan(0.01);
});

test('status is announced, and tokens are not', async ({ chat, page }) => {
  const call = (await chat.ask()).text('Words');
  await expect(page.getByRole('status')).toHaveText('Answering');
  await expect(page.locator(':is([aria-live], [role=status], [role=log], [role=alert]) [data-content]')).toHaveCount(0);
  call.finish();
  await expect(page.getByRole('status')).toHaveText('The answer is complete.');
});

test('reduced motion is respected', async ({ chat, page }) => {
  await chat.ask();
  const animations = () => page.evaluate(() => document.getAnimations().length);
  expect(await animations()).toBe(1);
  await page.emulateMedia({ reducedMotion: 'reduce' });
  expect(await animations()).toBe(0);
});

test.describe('in a Korean browser', () => {
  test.use({ locale: 'ko-KR' });

  test('the page and its errors are in Korean, until the user picks English', async ({ chat, page }) => {
    await expect(page.locator('html')).toHaveAttribute('lang', 'ko');
    (await chat.ask('안녕')).refuse(401, 'no');
    await expect(chat.answer).toContainText(/API 키/);
    await chat.box.fill('초안');
    await chat.button('설정').click();
    await page.getByRole('radio', { name: 'English' }).click();
    await expect(chat.button('Regenerate')).toBeVisible();
    await expect(chat.box).toHaveValue('초안');
  });
});

test('the page can be installed as an app', async ({ playwright, launchOptions, server }, info) => {
  // Chromium installs nothing from a private window, which the usual context is.
  const context = await playwright.chromium.launchPersistentContext(info.outputPath('profile'), launchOptions);
  const page = await context.newPage();
  await page.goto(server.url + server.signInPath);
  await page.getByRole('textbox').waitFor();
  const session = await context.newCDPSession(page);
  expect((await session.send('Page.getAppManifest')).errors).toEqual([]);
  expect((await session.send('Page.getInstallabilityErrors')).installabilityErrors).toEqual([]);
  await context.close();
});

test.describe('a first visit', () => {
  test.use({ settings: { BROOKLET_PUBLIC_URL: 'http://chat.test' } });

  // Browsers take brotli from the first, and only gzip from the second.
  for (const host of ['127.0.0.1', 'chat.test']) {
    test(`to ${host} stays within its download budget and asks no other host`, async ({ server, newTab }) => {
      test.skip(!IS_PACKED, 'the debug build is not compressed');
      const origin = `http://${host}:${server.port}`;
      const chat = await newTab(origin + server.signInPath);
      await (await chat.page.context().newCDPSession(chat.page)).send('Network.clearBrowserCache');
      await chat.open(origin);
      await chat.exchange('Hello', ANSWER);
      const loaded = await chat.page.evaluate(() =>
        performance
          .getEntries()
          .filter((entry) => 'transferSize' in entry)
          .map((entry) => entry.toJSON()),
      );
      const bytes = loaded.reduce((sum, entry) => sum + entry.transferSize, 0);
      console.log(`${host}: ${bytes} bytes`);
      expect(loaded.find(({ name }) => name.endsWith('.wasm')).transferSize).toBeGreaterThan(100_000);
      expect(bytes).toBeLessThanOrEqual(DOWNLOAD_BUDGET_BYTES);
      expect(loaded.filter(({ name }) => !name.startsWith(origin))).toEqual([]);
    });
  }
});
