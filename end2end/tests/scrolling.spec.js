import { expect, paragraphs, test, words } from '../support/fixtures.js';

const top = (chat) => chat.scroller.evaluate((element) => element.scrollTop);
const atEnd = (chat) =>
  expect.poll(() => chat.scroller.evaluate((e) => e.scrollHeight - e.clientHeight - e.scrollTop)).toBeLessThan(2);

async function wheel(chat, pixels) {
  await chat.scroller.hover();
  await chat.scroller.evaluate((element) => {
    window.scrolled = new Promise((resolve) => element.addEventListener('scrollend', () => resolve(), { once: true }));
  });
  await chat.page.mouse.wheel(0, pixels);
  await chat.page.evaluate(() => window.scrolled);
}

test('the view follows the answer until the user scrolls up, and then never moves', async ({ chat }) => {
  const call = (await chat.ask()).text(paragraphs(60));
  await expect(chat.text).toContainText('w60');
  await atEnd(chat);
  await wheel(chat, -300);
  await expect(chat.button('Jump to the end')).toBeVisible();
  const before = await top(chat);
  (await call.paced(Array(10).fill(paragraphs(5)))).finish();
  await chat.is('complete');
  expect(await top(chat)).toBe(before);
  await chat.button('Jump to the end').click();
  await atEnd(chat);
  await expect(chat.button('Jump to the end')).toBeHidden();
});

test('the user can scroll away from a fast answer, and following resumes at the end', async ({ chat }) => {
  const call = (await chat.ask()).text(paragraphs(60));
  await expect(chat.text).toContainText('w60');
  const writing = call.paced(Array(100).fill('line\n\n'), 15);
  await wheel(chat, -300);
  await writing;
  await expect(chat.button('Jump to the end')).toBeVisible();
  await wheel(chat, 100_000);
  call.text(`${paragraphs(30)}Last`);
  await expect(chat.text.getByText('Last')).toBeInViewport();
  await atEnd(chat);
});

test('a long chat opens at its end, loads older turns on scroll, and is left alone by a new answer', async ({
  chat,
  page,
  server,
  provider,
}) => {
  let conversation_id;
  for (let turn = 1; turn <= 250; turn++) {
    const response = await server.api('/chat/stream', { message: `Question ${turn}`, conversation_id });
    (await provider.call()).text(`Answer ${turn}\n\n${paragraphs(3)}`).finish();
    [, conversation_id] = (await response.text()).match(/"conversation_id":"(.+?)"/);
  }
  await chat.open(`${server.url}/c/${conversation_id}`);
  await expect(page.getByText('Answer 250')).toBeInViewport();
  await expect(chat.answers).toHaveCount(10);

  const held = new Promise((resolve) => page.route('**/branch?*', resolve, { times: 1 }));
  await wheel(chat, -100_000);
  const place = () => page.getByText('Question 241').boundingBox();
  const before = await place();
  await (await held).continue();
  await expect(chat.answers).toHaveCount(20);
  expect((await place()).y).toBeCloseTo(before.y, -0.5);
  for (let count = 30; count <= 250; count += 10) {
    await chat.scroller.evaluate((element) => element.scrollTo(0, 0));
    await expect(chat.answers).toHaveCount(count);
  }
  await expect(chat.questions.first()).toHaveText('Question 1');

  const call = await chat.ask();
  await page.evaluate(() => {
    window.changes = 0;
    const observer = new MutationObserver(() => window.changes++);
    for (const message of [...document.querySelectorAll('[data-role]')].slice(0, -1)) {
      observer.observe(message, { subtree: true, childList: true, characterData: true, attributes: true });
    }
  });
  await Promise.all([call.paced(words(1, 100), 10), chat.box.pressSequentially('typing meanwhile', { delay: 50 })]);
  call.finish();
  await chat.is('complete');
  await expect(chat.box).toHaveValue('typing meanwhile');
  expect(await page.evaluate(() => window.changes)).toBe(0);
});
