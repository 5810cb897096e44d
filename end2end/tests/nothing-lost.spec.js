import { expect, test, words } from '../support/fixtures.js';
import { pause } from '../support/programs.js';
import { IS_PACKED } from '../support/server.js';

// A page must hydrate within it, and the debug build's wasm takes seconds to load.
const GRACE_MS = IS_PACKED ? 3000 : 8000;
const PAST_GRACE_MS = GRACE_MS + 1000;
const NETWORK_ERROR = /net::ERR_/;
test.use({ settings: { BROOKLET_GRACE: `${GRACE_MS}ms` } });

test('a reload in mid-answer shows each word once, from one provider call', async ({ chat, page, provider }) => {
  const call = (await chat.ask()).text(words(1, 80).join(''));
  await expect(chat.text).toContainText('w80');
  const rest = call.paced(words(81, 200), 10);
  expect(await (await page.reload()).text()).toContain('<p>w1 w2 ');
  await rest;
  await pause(PAST_GRACE_MS);
  call.finish();
  await chat.is('complete');
  await expect(chat.text).toHaveText(words(1, 200).join(''));
  expect(provider.calls).toHaveLength(1);
});

test('Stop from a second tab leaves both with the same text', async ({ chat, page, newTab }) => {
  const call = (await chat.ask()).text('One');
  await chat.reload();
  const other = await newTab(page.url());
  call.text(' two');
  await expect(other.text).toHaveText('One two');
  await other.button('Stop').click();
  await call.closed();
  for (const tab of [chat, other]) {
    await tab.is('stopped');
    await expect(tab.text).toHaveText('One two');
  }
});

test('opening another chat is not leaving, even with a reload there', async ({ chat, page }) => {
  const call = await chat.ask('Slow one');
  await page.getByRole('link', { name: 'New chat' }).click();
  await expect(chat.answers).toHaveCount(0);
  await chat.reload();
  await pause(PAST_GRACE_MS);
  call.text('All');
  await page.getByRole('link', { name: 'Slow one' }).click();
  await expect(chat.text).toHaveText('All');
  await page.goBack();
  await expect(chat.answers).toHaveCount(0);
  call.text(' of it').finish();
  await page.goForward();
  await chat.is('complete');
  await expect(chat.text).toHaveText('All of it');
});

test('an answer outlasts a lost connection, and the page catches up', async ({ chat, page, allowErrors }) => {
  allowErrors(NETWORK_ERROR);
  const call = (await chat.ask()).text('One');
  await expect(chat.text).toHaveText('One');
  await page.context().setOffline(true);
  // Going offline does not end a response that has begun.
  await page.evaluate(() => window.stop());
  call.text(' two');
  await expect(page.getByRole('alert')).toContainText('Reconnecting');
  await pause(PAST_GRACE_MS);
  await expect(chat.text).toHaveText('One');
  await page.context().setOffline(false);
  call.text(' three').finish();
  await chat.is('complete');
  await expect(chat.text).toHaveText('One two three');
  await expect(page.getByRole('alert')).toHaveCount(0);
});

for (const hidden of [false, true]) {
  test(`closing a ${hidden ? 'hidden' : 'visible'} tab interrupts its answer`, async ({ chat, server, newTab }) => {
    const call = (await chat.ask()).text('So far');
    const url = chat.page.url();
    await chat.setHidden(hidden);
    await pause(PAST_GRACE_MS);
    expect(call.isClosed).toBe(false);
    await chat.page.close({ runBeforeUnload: true });
    await call.closed();
    await server.program.printed(/ended_by=no_viewer/);
    await expect((await newTab(url)).answer).toContainText('So farInterrupted');
  });
}

test('with "keep answering", closing the tab ends nothing', async ({ chat, page, newTab }) => {
  await chat.button('Settings').click();
  await page.getByLabel('Keep answering when I close the tab').check();
  await chat.reload();
  const call = await chat.ask();
  const url = page.url();
  await page.close({ runBeforeUnload: true });
  await pause(PAST_GRACE_MS);
  call.text('All of it').finish();
  await (await newTab(url)).is('complete');
});

test('after a crash the page shows what was saved, and the chat goes on', async ({ chat, server, allowErrors }) => {
  allowErrors(NETWORK_ERROR);
  (await chat.ask()).text('Saved');
  await pause(2000);
  await server.program.end('SIGKILL');
  await server.start();
  await chat.is('interrupted');
  expect((await chat.ask('go on')).turns).toEqual(['user: Hello', 'assistant: Saved', 'user: go on']);
});

test('a message whose sending failed is kept, and is never sent twice', async ({ chat, page, allowErrors }) => {
  allowErrors(NETWORK_ERROR);
  // The server gets it each time, but its reply is lost.
  await page.route('**/send', async (route) => {
    await route.fetch();
    await route.abort();
  });
  await chat.send('Only once');
  await expect(page.getByRole('alert')).toContainText('cannot be reached');
  await expect(chat.box).toHaveValue('Only once');
  await page.unroute('**/send');
  await chat.box.press('Enter');
  (await chat.provider.call()).text('Hi').finish();
  await chat.is('complete');
  expect(chat.provider.calls).toHaveLength(1);
  await expect(chat.questions).toHaveText(['Only once']);
});

test('a message that was stored but answered with an error is not sent twice', async ({ chat, page, allowErrors }) => {
  allowErrors(/status of 503/);
  const error = { code: 'storage_failed', message: 'The database failed.', retryable: true };
  const fail = async (route) => {
    await route.fetch();
    await route.fulfill({ status: 503, json: { error } });
  };
  await page.route('**/send', fail, { times: 1 });
  await chat.send('Only once');
  await expect(chat.box).toHaveValue('Only once');
  await chat.box.press('Enter');
  (await chat.provider.call()).text('Hi').finish();
  await chat.is('complete');
  expect(chat.provider.calls).toHaveLength(1);
});

test('a change that could not be fetched is fetched again', async ({ chat, page, server, allowErrors }) => {
  allowErrors(NETWORK_ERROR);
  await chat.exchange('Hello', 'Hi');
  const [reads, failed] = [/\/sidebar|\/branch/, new Set()];
  await page.route(reads, (route) => failed.add(route.request().url()) && route.abort());
  await server.api(`/conversations/${page.url().split('/').pop()}`, { title: 'Renamed' }, 'PATCH');
  await expect.poll(() => failed.size).toBe(2);
  await page.unroute(reads);
  await expect(page.locator('.chats a')).toHaveText(['Renamed']);
  await expect(page).toHaveTitle(/Renamed/);
});

test('a draft is not shown to the next one who signs in', async ({ chat, page, server }) => {
  await chat.box.fill('A secret');
  const token = (await (await server.api('/team/invitations', {})).json()).secret.split('#')[1];
  await page.request.post(`${server.url}/api/join`, { data: { token, name: 'guest', password: 'correct horse' } });
  await page.goto(server.url);
  await chat.ready();
  await expect(chat.box).toHaveValue('');
});

test('text typed before hydration is kept', async ({ chat, page }) => {
  const wasm = new Promise((resolve) => page.route('**/*.wasm', resolve));
  await page.reload({ waitUntil: 'commit' });
  await chat.box.pressSequentially('Early');
  await (await wasm).continue();
  await chat.ready();
  await page.keyboard.type(' bird');
  await chat.button('Send').click();
  expect((await chat.provider.call()).turns).toEqual(['user: Early bird']);
});

test('each chat keeps its own draft', async ({ chat, page }) => {
  await chat.exchange('Old chat', 'Hi');
  await chat.box.fill('old draft');
  await page.getByRole('link', { name: 'New chat' }).click();
  await expect(chat.box).toHaveValue('');
  await chat.box.fill('new draft');
  await chat.reload();
  await expect(chat.box).toHaveValue('new draft');
  await page.getByRole('link', { name: 'Old chat' }).click();
  await expect(chat.box).toHaveValue('old draft');
});

test('after an upgrade an open tab loads the new page, and keeps its draft', async ({ chat, page }) => {
  await chat.exchange('Hello', 'Hi');
  await chat.box.fill('My draft');
  await chat.setHidden(true);
  await page.route('**/feed', (route) => route.fulfill({ headers: { 'brooklet-build': '/assets/newer' } }), {
    times: 1,
  });
  await Promise.all([page.waitForEvent('load'), chat.setHidden(false)]);
  await chat.ready();
  await expect(chat.box).toHaveValue('My draft');
  await expect(chat.text).toHaveText('Hi');
});

test('a stale tab makes a visible branch, and the newer turns survive', async ({ chat, page, newTab }) => {
  await chat.exchange('One', '1');
  const stale = await newTab(page.url());
  await stale.setHidden(true);
  await chat.exchange('Two', '2');
  await chat.exchange('Three', '3');
  await stale.exchange('Other', 'x');
  await expect(chat.questions).toHaveText(['One', 'Other']);
  await expect(stale.page.locator('[data-role=user]').last()).toContainText('2 / 2');
  await stale.button('Previous version').click();
  await expect(stale.questions).toHaveText(['One', 'Two', 'Three']);
});

test('Stop pressed while offline arrives once the connection is back', async ({ chat, page, allowErrors }) => {
  allowErrors(NETWORK_ERROR);
  const call = await chat.ask();
  await page.context().setOffline(true);
  await chat.button('Stop').click();
  await pause(PAST_GRACE_MS);
  await page.context().setOffline(false);
  await call.closed();
  await chat.is('stopped');
  await expect(page.getByRole('alert')).toHaveCount(0);
});

test('a draft survives another tab sending from the same chat', async ({ chat, server, newTab }) => {
  await chat.box.fill('Mine');
  await (await newTab(server.url)).exchange('Theirs', 'Hi');
  await chat.reload();
  await expect(chat.box).toHaveValue('Mine');
});

test('when Back cannot open a chat, the address stays with the one that is shown', async ({
  chat,
  page,
  allowErrors,
}) => {
  allowErrors(NETWORK_ERROR);
  await chat.exchange('Hello', 'Hi');
  await page.getByRole('link', { name: 'New chat' }).click();
  await expect(chat.answers).toHaveCount(0);
  await page.context().setOffline(true);
  await page.evaluate(() => history.back());
  await expect(page.getByRole('alert')).toContainText('cannot be reached');
  await expect(page).toHaveURL(/\d\/$/);
});

test('leaving for another page and coming straight back resumes the answer', async ({ chat, page }) => {
  const call = (await chat.ask()).text('One');
  await page.goto('about:blank');
  await page.goBack({ waitUntil: 'commit' });
  await pause(PAST_GRACE_MS);
  call.text(' two').finish();
  await chat.is('complete');
  await expect(chat.text).toHaveText('One two');
});
