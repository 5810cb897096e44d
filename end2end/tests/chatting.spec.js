import { expect, test } from '../support/fixtures.js';
import { Server } from '../support/server.js';

test('each word shows as it is written, and the chat is there after a reload', async ({ chat, page }) => {
  await chat.box.fill('Hello <b>there</b>');
  await chat.button('Send').click();
  const call = await chat.provider.call();
  let written = '';
  for (const word of ['One', ' two', ' three']) {
    call.text(word);
    written += word;
    await expect(chat.text).toHaveText(written);
  }
  call.finish();
  await chat.is('complete');
  await expect(chat.box).toHaveValue('');
  await expect(page).toHaveURL(/\/c\/[\w-]+$/);
  await chat.reload();
  await expect(chat.questions).toHaveText(['Hello <b>there</b>']);
  await expect(chat.text).toHaveText(written);
  await expect(page).toHaveTitle('Hello <b>there</b> · Brooklet');
});

test('Stop closes the provider and keeps the text, and Continue asks for the rest', async ({ chat }) => {
  const call = (await chat.ask()).text('Once upon');
  await expect(chat.text).toHaveText('Once upon');
  await chat.button('Stop').click();
  await call.closed();
  await chat.is('stopped');
  await expect(chat.answer).toContainText('Once uponStopped.');
  await chat.button('Continue').click();
  expect((await chat.provider.call()).turns).toEqual([
    'user: Hello',
    'assistant: Once upon',
    expect.stringMatching(/^user: Continue/),
  ]);
});

test('Esc stops before the first byte, and a message right after it makes no branch', async ({ chat, server }) => {
  const call = await chat.ask();
  await chat.box.fill('shorter');
  await Promise.all([chat.page.keyboard.press('Escape'), chat.page.keyboard.press('Enter')]);
  await call.closed();
  expect((await chat.provider.call()).turns.at(-1)).toBe('user: shorter');
  const messages = await server.messages();
  expect(messages.map((message) => message.parent_id)).toEqual([null, ...messages.slice(0, 3).map(({ id }) => id)]);
});

test('Stop works on an answer that the server has not yet confirmed', async ({ chat, page }) => {
  const held = new Promise((resolve) => page.route('**/send', resolve));
  await chat.send('Hello');
  await chat.button('Stop').click();
  await (await held).continue();
  await chat.is('stopped');
});

test('an answer cut at the length limit says so and can be continued', async ({ chat }) => {
  (await chat.ask()).text('Half').finish('length');
  await expect(chat.answer).toContainText('length limit');
  await expect(chat.button('Continue')).toBeVisible();
});

test('Regenerate keeps every answer, and the chosen one is remembered', async ({ chat, page }) => {
  await chat.exchange('Hello', 'First');
  await chat.pick('brook-large');
  for (const text of ['Second', 'Third']) {
    await chat.button('Regenerate').click();
    const call = await chat.provider.call();
    expect([call.body.model, call.turns]).toEqual(['brook-large', ['user: Hello']]);
    await expect(chat.button('Previous version').and(page.locator(':enabled'))).toHaveCount(0);
    call.text(text).finish();
    await expect(chat.text).toHaveText(text);
  }
  await expect(chat.answer).toContainText('3 / 3');
  await chat.button('Previous version').click();
  await expect(chat.text).toHaveText('Second');
  await chat.reload();
  await expect(chat.answer).toContainText('2 / 3');
  await expect(chat.model).toContainText('brook-large');
  expect((await chat.ask('More')).turns).toEqual(['user: Hello', 'assistant: Second', 'user: More']);
  await chat.open(new URL(page.url()).origin);
  expect((await chat.ask()).body.model).toBe('brook-large');
});

test('a failure says what to do, and keeps the text so far', async ({ chat }) => {
  (await chat.ask()).refuse(402, '<img src=x> pay up');
  await chat.is('failed');
  await expect(chat.answer).toContainText('raise its spending limit. (HTTP 402: <img src=x> pay up)');
  await chat.button('Regenerate').click();
  (await chat.provider.call()).text('Half').response.end();
  await expect(chat.answer).toContainText('closed before the answer had ended');
  await chat.reload();
  await chat.is('failed');
  await expect(chat.text).toHaveText('Half');
});

test('tool calls show as cards, and only a valid one runs', async ({ chat, page }) => {
  await chat.button('Calculator').click();
  const call = (await chat.ask()).tool(0, 'calculate', '{"expression":').tool(1, 'calculate', '{"expression":7}');
  expect(call.body.tools.map((tool) => tool.function.name)).toEqual(['calculate']);
  const cards = page.locator('.tool');
  await expect(cards).toHaveText(['calculateReceiving…', 'calculateReceiving…']);
  call.tool(0, undefined, '"6*7"}').finish('tool_calls');
  (await chat.provider.call()).text('It is 42.').finish();
  await chat.is('complete');
  const expected = [/Done.*"6\*7".*Result42/, /Not run.*\/expression/];
  await expect(cards).toHaveText(expected);
  await chat.reload();
  await expect(cards).toHaveText(expected);
  await expect(chat.button('Calculator')).toHaveAttribute('aria-pressed', 'true');
});

test('Korean text survives being cut inside its characters on the way to the page', async ({ chat, page }) => {
  await page.evaluate(() => {
    const { fetch } = window;
    const byteByByte = { transform: (bytes, out) => bytes.forEach((byte) => void out.enqueue(Uint8Array.of(byte))) };
    window.fetch = async (path, init) => {
      const response = await fetch(path, init);
      if (!path.endsWith('/feed')) return response;
      return new Response(response.body.pipeThrough(new TransformStream(byteByByte)), response);
    };
  });
  const call = await chat.ask('안녕하세요');
  expect(call.turns).toEqual(['user: 안녕하세요']);
  (await call.paced(['반갑', '습니다 ', '🙂'])).finish();
  await expect(chat.text).toHaveText('반갑습니다 🙂');
});

test('hidden reasoning shows only as a sign that the model is thinking', async ({ chat, page }) => {
  const call = (await chat.ask()).delta({ reasoning_content: 'canary' });
  await expect(chat.answer).toHaveText('Thinking…');
  await chat.reload();
  call.text('Hi').finish();
  await expect(chat.answer).toContainText(/Thought for [\d.]+ s/);
  expect(await page.content()).not.toContain('canary');
});

test.describe('where the operator shows reasoning', () => {
  test.use({ settings: { BROOKLET_SHOW_REASONING: 'true' } });

  test('it is folded, grows when open, and has its duration', async ({ chat }) => {
    const call = (await chat.ask()).delta({ reasoning_content: 'Let me' });
    await expect(chat.answer).toHaveText('Thinking…');
    await chat.answer.locator('summary').click();
    call.delta({ reasoning_content: ' see.' });
    await expect(chat.answer).toContainText('Let me see.');
    call.text('Hi').finish();
    await expect(chat.answer.locator('summary')).toHaveText(/Thought for [\d.]+ s/);
    await expect(chat.answer.locator('[data-content]')).toHaveText('Hi');
  });
});

test('details give the figures, and a plot for an answer that was watched', async ({ chat, page }) => {
  (await (await chat.ask()).paced(['a', 'b', 'c', 'd'], 100)).finish();
  await chat.button('Details').click();
  const figures = /brook-smallInput tokens12Output tokens34First token[\d.]+ sSpeed\d+ tokens\/s/;
  await expect(page.locator('.details')).toContainText(figures);
  await expect(page.locator('.details svg path')).toBeVisible();
  await chat.reload();
  await chat.button('Details').click();
  await expect(page.locator('.details')).toContainText(figures);
  await expect(page.locator('.details svg')).toHaveCount(0);
});

test('a used link does not sign in again, and says how to get another', async ({ chat, server, allowErrors }) => {
  allowErrors(/status of 401/);
  await chat.page.context().clearCookies();
  await chat.page.goto(server.url + server.signInPath);
  await expect(chat.page.getByRole('main')).toContainText(/brooklet link.*has been used/);
  expect(chat.page.url()).not.toContain('#');
});

test('signing in to a second server on the same host does not sign out of the first', async ({ chat, newTab }) => {
  const second = new Server({ OPENAI_BASE_URL: `${chat.provider.origin}/v1` });
  await second.start();
  try {
    // Closed, so that its feed is not cut when its server ends.
    await (await newTab(second.url + second.signInPath)).page.close();
    await chat.reload();
    await chat.exchange('Hello', 'Hi');
  } finally {
    await second.remove();
  }
});
