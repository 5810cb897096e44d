import { buffer, text } from 'node:stream/consumers';
import { Chat } from '../support/chat.js';
import { expect, inspect, LOOKS, test } from '../support/fixtures.js';

/** A page learns that its chat is deleted by asking for it. */
const GONE = /status of 404/;
const list = (chat) => chat.page.locator('.sidebar li a');
const sheet = (chat) => chat.page.locator('#sheet');
const hits = (chat) => chat.page.locator('#hits a');

async function manage(chat, action) {
  await chat.button('Manage this chat').click();
  if (action) await sheet(chat).getByRole('button', { name: action, exact: true }).click();
}

async function newChat(chat) {
  await chat.page.keyboard.press('Control+Shift+O');
  await expect(chat.answers).toHaveCount(0);
}

/** Safari's Enter that confirms a word. Gives whether the browser would go on to act on it. */
const confirmWord = (field) =>
  field.evaluate((element) =>
    element.dispatchEvent(
      new KeyboardEvent('keydown', { key: 'Enter', keyCode: 229, bubbles: true, cancelable: true }),
    ),
  );

/** As Claude exports them. */
const exported = (name, texts) => ({
  uuid: name,
  name,
  chat_messages: texts.map((text, index) => ({ sender: index % 2 ? 'assistant' : 'human', text })),
});

test('an edit makes a branch, and the old one stays', async ({ chat, page, provider }) => {
  await chat.exchange('One', 'A');
  await chat.exchange('Two', 'B');
  await chat.button('Edit').first().click();
  const field = page.getByLabel('Edited text');
  await expect(field).toBeFocused();
  await expect(field).toHaveValue('One');
  await field.fill('Uno');
  await confirmWord(field);
  await page.keyboard.press('Enter');
  const call = await provider.call();
  expect(call.turns).toEqual(['user: Uno']);
  call.text('C').finish();
  await expect(chat.text).toHaveText('C');
  await chat.is('complete');
  await chat.button('Previous version').click();
  await expect(chat.questions).toHaveText(['One', 'Two']);
  expect(provider.calls).toHaveLength(3);

  await chat.button('Fork to a new chat from here').first().click();
  await expect(chat.questions).toHaveText(['One']);
  await expect(list(chat)).toHaveText(['↳ One', 'One']);
});

test('a chat is renamed, filed, pinned, archived, and deleted with undo', async ({ chat, page, allowErrors }) => {
  allowErrors(GONE);
  await chat.exchange('First', 'A');
  await manage(chat);
  await page.getByLabel('Title').fill('東京');
  expect(await confirmWord(page.getByLabel('Title'))).toBe(false);
  await page.getByLabel('Folder').fill('Trips "2027"');
  await page.keyboard.press('Enter');
  await expect(page).toHaveTitle('東京 · Brooklet');
  await expect(page.locator('summary')).toHaveText('Trips "2027"');
  await expect(list(chat)).toBeVisible();
  await manage(chat, 'Pin');
  await expect(page.getByRole('heading', { name: 'Pinned' })).toBeVisible();
  await expect(page.locator('details').getByRole('link', { name: '東京' })).toBeVisible();

  await manage(chat, 'Archive');
  await expect(list(chat)).toHaveCount(0);
  await chat.button('Archived').click();
  await sheet(chat).getByRole('button', { name: 'Manage “東京”' }).click();
  await chat.button('Unarchive').click();
  await expect(list(chat).first()).toHaveText('東京');

  await manage(chat, 'Delete');
  await expect(page).toHaveURL(/\/$/);
  await expect(list(chat)).toHaveCount(0);
  await chat.button('Undo').click();
  await expect(chat.text).toHaveText('A');
  await expect(chat.button('Undo')).toHaveCount(0);
});

test('the list goes by month, and shows the open chat unless its folder is closed', async ({ chat, page, server }) => {
  const old = (_, index) => ({
    ...exported(`Old ${index}`, ['Q', 'A']),
    updated_at: new Date(Date.UTC(2025, 0, 1 + index)).toISOString(),
  });
  await chat.exchange('New', 'A');
  await server.api('/import', Array.from({ length: 45 }, old));
  await expect(page.locator('.sidebar h2')).toHaveText(['Recent', 'February 2025', 'January 2025']);
  await chat.open(server.url + (await list(chat).last().getAttribute('href')));
  const open = page.locator('.sidebar [aria-current]');
  await expect(open).toBeInViewport();

  await manage(chat);
  await page.getByLabel('Folder').fill('Kept');
  await chat.button('Save').click();
  await expect(page.locator('details [aria-current]')).toBeInViewport();
  await page.locator('.folder').click();
  await server.api(page.url().replace(/.*\/c\//, '/conversations/'), { title: 'Renamed' }, 'PATCH');
  await expect(open).toHaveText('Renamed');
  await expect(open).toBeHidden();
});

test('a title that is typed is saved by any button of its dialog, and given up by Esc', async ({ chat, page }) => {
  await chat.exchange('First', 'A');
  const rename = async (title) => {
    await manage(chat);
    await page.getByLabel('Title').fill(title);
  };
  await rename('Given up');
  await page.mouse.click(2, 2);
  await expect(page.getByLabel('Title')).toBeVisible();
  await page.keyboard.press('Escape');
  await manage(chat);
  await expect(page.getByLabel('Title')).toHaveValue('First');
  await page.getByLabel('Title').fill('Shared');
  await chat.button('Create a link').click();
  await expect(sheet(chat).getByRole('link', { name: 'Shared' })).toBeVisible();
  await page.keyboard.press('Escape');
  await rename('Kept');
  await chat.button('Pin').click();
  await expect(page.getByRole('heading', { name: 'Pinned' })).toBeVisible();
  await expect(list(chat)).toHaveText(['Kept']);
});

test.describe('in Seoul', () => {
  test.use({ timezoneId: 'Asia/Seoul' });

  test('dates are local', async ({ chat, page, server }) => {
    await expect.poll(() => page.evaluate(() => document.cookie)).toContain('Asia/Seoul');
    await server.api('/import', [{ ...exported('Eve', ['Q', 'A']), updated_at: '2024-12-31T16:00:00Z' }]);
    await expect(page.locator('.sidebar h2')).toHaveText(['January 2025']);
    await chat.button('Search chats').click();
    await expect(hits(chat)).toContainText('2025-01-01');
  });
});

test('Undo is offered no longer than it works', async ({ chat, page, allowErrors }) => {
  allowErrors(GONE);
  await chat.exchange('First', 'A');
  await page.clock.install();
  await manage(chat, 'Delete');
  await expect(chat.button('Undo')).toBeVisible();
  await page.clock.fastForward('10:00');
  await expect(chat.button('Undo')).toBeHidden();
});

test('a prompt that is deleted in mid-answer stops it, and can be brought back', async ({ chat }) => {
  const call = (await chat.ask('Oops')).text('Half');
  await expect(chat.text).toHaveText('Half');
  await chat.button('Delete from here').click();
  await call.closed();
  await expect(chat.questions).toHaveCount(0);
  await expect(chat.button('Send')).toBeVisible();
  await chat.button('Undo').click();
  await chat.is('stopped');
  await expect(chat.text).toHaveText('Half');
});

test('files that stay behind when a chat is made temporary are mentioned', async ({ chat, page }) => {
  await page.locator('#file-input').setInputFiles({ name: 'a.txt', mimeType: 'text/plain', buffer: Buffer.from('a') });
  await expect(page.getByRole('link', { name: 'a.txt' })).toBeVisible();
  await chat.button('Temporary chat').click();
  await expect(page.getByText('Attach them again')).toBeVisible();
  await expect(page.getByText('Your chats are stored')).toBeHidden();
  await chat.button('Temporary chat').click();
  await expect(page.getByRole('link', { name: 'a.txt' })).toBeVisible();
  await expect(page.getByText('Attach them again')).toBeHidden();
});

test('a temporary chat that ends says so, and keeps what is being typed', async ({
  chat,
  page,
  server,
  allowErrors,
}) => {
  allowErrors(/status of 404|net::ERR/);
  await chat.button('Temporary chat').click();
  await chat.exchange('Private', 'A');
  await chat.box.fill('Also private');
  await server.program.end();
  await server.start();
  await expect(page.getByRole('alert')).toContainText('This temporary chat has ended');
  await chat.box.press('Enter');
  await expect(page.getByRole('alert')).toContainText('no such');
  await expect(chat.box).toHaveValue('Also private');
  expect((await (await server.api('/conversations')).json()).conversations).toEqual([]);
});

test('an unsent edit and an unsent choice of model outlast a look at another chat', async ({ chat, page }) => {
  await chat.exchange('One', 'A');
  await chat.pick('brook-large');
  await chat.button('Edit').click();
  await page.getByLabel('Edited text').fill('Uno');
  await newChat(chat);
  await page.goBack();
  await chat.button('Edit').click();
  await expect(page.getByLabel('Edited text')).toHaveValue('Uno');
  await expect(chat.model).toContainText('brook-large');
  await chat.button('Cancel').click();
  await chat.reload();
  await chat.button('Edit').click();
  await expect(page.getByLabel('Edited text')).toHaveValue('One');
  expect((await chat.ask()).body.model).toBe('brook-large');
});

test('a temporary chat outlasts a reload, and is neither listed nor kept by the browser', async ({ chat, page }) => {
  await chat.button('Temporary chat').click();
  await expect((await chat.reload()).button('Temporary chat')).toHaveAttribute('aria-pressed', 'true');
  await page
    .locator('#file-input')
    .setInputFiles({ name: 'canary.txt', mimeType: 'text/plain', buffer: Buffer.from('a') });
  await expect(page.getByRole('link', { name: 'canary.txt' })).toBeVisible();
  await chat.exchange('canary', 'A');
  await chat.box.fill('canary draft');
  await chat.reload();
  await expect(chat.questions).toHaveText(['canary']);
  await expect(page.getByText('This chat is temporary')).toBeVisible();
  expect(await page.evaluate(() => JSON.stringify([localStorage, sessionStorage, document.title]))).not.toContain(
    'canary',
  );
  await newChat(chat);
  await chat.exchange('Kept', 'B');
  await expect(list(chat)).toHaveText(['Kept']);
});

test('instructions reach every chat, and a preset brings its choices back', async ({ chat, page }) => {
  const instructions = '\nBe </textarea> kind.';
  for (const before of ['', instructions]) {
    await chat.button('Settings').click();
    await chat.button('Personal instructions').click();
    await expect(sheet(chat).getByRole('textbox')).toHaveValue(before);
    await sheet(chat).getByRole('textbox').fill(instructions);
    await chat.button('Save').click();
    await expect(sheet(chat)).toBeHidden();
  }
  await chat.pick('brook-large');
  await chat.button('Calculator').click();
  await chat.button('Chat options').click();
  await page.getByLabel('System prompt', { exact: true }).fill('Add up.');
  await chat.button('Presets').click();
  await page.getByLabel('Save this chat’s choices as').fill('Sums');
  await chat.button('Save').click();
  await expect(sheet(chat).getByRole('listitem')).toContainText('Sums');

  await page.evaluate(() => localStorage.clear());
  await chat.reload();
  await chat.button('Chat options').click();
  await chat.button('Presets').click();
  page.once('dialog', (dialog) => dialog.dismiss());
  await sheet(chat).getByRole('button', { name: 'Delete' }).click();
  expect((await (await page.request.get(new URL('/api/profile', page.url()).href)).json()).presets).toHaveLength(1);
  await chat.button('Use').click();
  const { body, turns } = await chat.ask();
  expect([body.model, body.tools.length, turns[0]]).toEqual(['brook-large', 1, `system: ${instructions}\n\nAdd up.`]);
});

/** Gives the provider's ends of the answers, in the order of their columns. */
async function compare(chat, ...models) {
  for (const model of models) {
    await chat.button('Compare with another model').click();
    await chat.page.getByRole('combobox').fill(model);
    await chat.page.getByRole('option').first().click();
  }
  await chat.send('Which is best?');
  const calls = [];
  for (const _ of ['brook-small', ...models]) calls.push(await chat.provider.call());
  return ['brook-small', ...models].map((model) => calls.find(({ body }) => body.model === model));
}

test('three models answer side by side, each with its own Stop and figures', async ({ chat, page }) => {
  const [small, large, third] = await compare(chat, 'brook-large', 'third');
  for (const call of [small, large, third]) call.text(`From ${call.body.model}`);
  await expect(chat.text).toHaveText('From third');
  await chat.reload();
  await expect(page.locator('.rival [data-content]')).toHaveText([
    'From brook-small',
    'From brook-large',
    'From third',
  ]);
  const tops = await chat.answers.evaluateAll((all) => all.map((answer) => answer.getBoundingClientRect().top));
  expect(new Set(tops).size).toBe(1);

  await chat.button('Stop this one').first().click();
  await small.closed();
  large.finish('stop', { cost: 0.25 });
  await expect(chat.answers.nth(1).locator('header')).toContainText(/Total time .* · \$0\.25/);
  expect(third.isClosed).toBe(false);
  await chat.button('Go on with this').nth(1).click();
  await third.closed();
  await expect(chat.answers).toHaveCount(1);
  const { body, turns } = await chat.ask('More');
  expect([body.model, turns[1]]).toEqual(['brook-large', 'assistant: From brook-large']);
});

test('the buttons to pick with stay in view beside long answers', async ({ chat }) => {
  for (const call of await compare(chat, 'brook-large')) call.text(`${'Line\n\n'.repeat(80)}End`).finish();
  await expect(chat.text.getByText('End')).toBeInViewport();
  for (const index of [0, 1]) await expect(chat.button('Go on with this').nth(index)).toBeInViewport();
});

test('the list for comparing says so, and starts on another model', async ({ chat, page }) => {
  await chat.pick('brook-large');
  await chat.button('Compare with another model').click();
  await expect(page.getByRole('heading', { name: 'Compare with another model' })).toBeVisible();
  await page.getByRole('combobox').press('Enter');
  await expect(page.locator('.chips button')).toHaveText('brook-small');
});

test('the list and the open chat follow another device', async ({ chat, browser, provider, server, allowErrors }) => {
  allowErrors(GONE);
  const device = await browser.newContext({ extraHTTPHeaders: { authorization: 'Bearer token' } });
  const other = await new Chat(await device.newPage(), provider).open(server.url);
  await chat.exchange('One', 'A');
  await list(other).click();
  await expect(other.text).toHaveText('A');
  await other.box.fill('A draft');

  const call = (await chat.ask('Two')).text('Being written');
  await expect(other.text).toHaveText('Being written');
  await other.button('Stop').click();
  await call.closed();
  await manage(chat);
  await chat.page.getByLabel('Title').fill('Renamed');
  await chat.button('Save').click();
  await expect(list(other)).toHaveText(['Renamed']);

  // A hidden tab asks for nothing, and catches up when it is seen again.
  await other.setHidden(true);
  await chat.exchange('Three', 'C');
  await expect(other.questions).toHaveCount(2);
  await other.setHidden(false);
  await expect(other.questions).toHaveText(['One', 'Two', 'Three']);
  await expect(other.box).toHaveValue('A draft');
  await manage(chat, 'Delete');
  await expect(other.answers).toHaveCount(0);
  await device.close();
});

test('Ctrl+K finds text as it is typed, and jumps to it far up on another branch', async ({ chat, page, server }) => {
  const texts = Array.from({ length: 90 }, (_, index) => (index === 5 ? '웹서버를 <b>띄운다</b>' : `Line ${index}`));
  const long = exported('Long', texts);
  long.chat_messages.push({ sender: 'human', text: 'Another root', parent_message_uuid: null });
  await server.api('/import', [long, exported('Other', ['서버실'])]);
  await expect(list(chat)).toHaveCount(2);

  await page.keyboard.press('Control+K');
  await page.keyboard.type('서버');
  await expect(hits(chat).locator('mark')).toHaveText(['서버', '서버']);
  await page.keyboard.type(' <b');
  await expect(hits(chat)).toHaveText([/웹서버를 <b>띄운다/]);
  await page.keyboard.press('ArrowDown');
  await page.keyboard.press('Enter');
  await expect(page.locator('[data-found]')).toContainText('웹서버를');
  await expect(page.locator('[data-found]')).toBeInViewport();

  // Enter waits for the hits of what was typed.
  await page.keyboard.press('Control+K');
  await page.keyboard.type('서버실');
  await page.keyboard.press('Enter');
  await expect(page).toHaveTitle('Other · Brooklet');
});

test('the next page of hits is read from its top, and typing goes on from a hit', async ({ chat, page, server }) => {
  await server.api(
    '/import',
    Array.from({ length: 45 }, (_, index) => exported(`Topic ${index}`, ['Q', 'A'])),
  );
  await expect(list(chat)).toHaveCount(45);
  await chat.button('Search chats').click();
  const first = await hits(chat).first().getAttribute('href');
  await page.locator('#hits button').click();
  await expect(hits(chat).first()).not.toHaveAttribute('href', first);
  await expect(hits(chat).first()).toBeInViewport();
  await expect(hits(chat).first()).toBeFocused();
  await page.keyboard.type('44');
  await expect(hits(chat)).toHaveText([/Topic 44/]);
});

test('an edit can leave a file out', async ({ chat, page, provider }) => {
  await page.locator('#file-input').setInputFiles({ name: 'a.txt', mimeType: 'text/plain', buffer: Buffer.from('a') });
  await expect(page.getByRole('link', { name: 'a.txt' })).toBeVisible();
  await chat.exchange('Read', 'A');
  await chat.button('Edit').click();
  await chat.button('Remove a.txt').click();
  await page.getByLabel('Edited text').press('Enter');
  expect((await provider.call()).turns).toEqual(['user: Read']);
});

test('Regenerate stays where it was pressed', async ({ chat, provider }) => {
  await chat.exchange('One', 'A');
  const before = await chat.button('Regenerate').boundingBox();
  await chat.button('Regenerate').click();
  (await provider.call()).text('B').finish();
  await expect(chat.answer).toContainText('2 / 2');
  expect(await chat.button('Regenerate').boundingBox()).toEqual(before);
});

test('an export is imported with a report, and everything can be taken out again', async ({ chat, page }) => {
  const chats = [
    ...Array.from({ length: 60 }, (_, index) => exported(`Chat ${index}`, ['Q', '**A**'])),
    { name: '<i>Bad' },
  ];
  const upload = (buffer) => page.getByLabel('Choose a file').setInputFiles({ name: 'a', mimeType: 'a/b', buffer });
  const download = async (name) => {
    const [file] = await Promise.all([page.waitForEvent('download'), page.getByRole('link', { name }).click()]);
    return file.createReadStream();
  };
  await chat.button('Import and export').click();
  await upload(Buffer.from(JSON.stringify(chats)));
  await expect(page.locator('.report')).toContainText(
    '60 imported, 0 updated, 0 already there, 1 skipped.Chat 61 <i>Bad: it',
  );
  await upload(await buffer(await download('Download everything')));
  await expect(page.locator('.report')).toContainText('60 already there');
  await page.keyboard.press('Escape');

  await expect(list(chat)).toHaveCount(50);
  await chat.button('Show older chats').click();
  await expect(list(chat)).toHaveCount(60);
  await list(chat).last().click();
  await manage(chat);
  expect(await text(await download('Download as Markdown'))).toMatch(
    /^# Chat \d+\n\n## You\n\nQ\n\n## Answer\n\n\*\*A\*\*\n$/,
  );
});

test('a shared link opens for a stranger, with or without JavaScript, until it is revoked', async ({
  chat,
  browser,
  context,
}) => {
  await context.grantPermissions(['clipboard-read']);
  const attack = '<svg onload="window.hit=1">';
  await chat.exchange(attack, `**Bold** ${attack} $\\operatorname{${attack}}$ ![A map](https://a.example/m.png)`);
  await manage(chat, 'Create a link');
  await chat.button('Copy link').click();
  const url = await chat.page.evaluate(() => navigator.clipboard.readText());
  const pages = await Promise.all([true, false].map((javaScriptEnabled) => browser.newPage({ javaScriptEnabled })));
  for (const page of pages) {
    await page.goto(url);
    await expect(page.locator('strong')).toHaveText('Bold');
    await expect(page.getByRole('link', { name: 'A map' })).toHaveAttribute('href', 'https://a.example/m.png');
    await expect(page.locator('script, svg')).toHaveCount(0);
  }
  expect(await pages[0].evaluate(() => window.hit)).toBeUndefined();
  await chat.button('Revoke').click();
  await expect(chat.button('Revoke')).toHaveCount(0);
  expect((await pages[1].reload()).status()).toBe(404);
  await Promise.all(pages.map((page) => page.close()));
});

for (const [look, options] of Object.entries(LOOKS)) {
  test.describe(look, () => {
    test.use(options);

    test('history fits and is accessible', async ({ chat, page, server }) => {
      await server.api(
        '/import',
        ['Rivers of Korea', 'A lease', 'Tax, 2026'].map((name) => exported(name, ['Q', 'The Han river flows west.'])),
      );
      const calls = await compare(chat, 'brook-large');
      calls[0].text('The **Nile**, by length.\n\n```sh\necho nile\n```').finish('stop', { cost: 0.002 });
      calls[1].text('The Amazon carries far more');
      await expect(chat.text).toContainText('Amazon');
      await inspect(page, 'compare');
      await chat.button('Go on with this').first().click();
      await chat.button('Edit').click();
      await inspect(page, 'edit');
      await chat.button('Cancel').click();

      await manage(chat);
      await page.getByLabel('Folder').fill('Geography');
      await chat.button('Save').click();
      await manage(chat, 'Pin');
      await manage(chat, 'Create a link');
      const link = await sheet(chat).getByRole('listitem').getByRole('link').getAttribute('href');
      await inspect(page, 'chat');
      await page.keyboard.press('Control+K');
      await page.keyboard.type('river');
      await expect(hits(chat)).toHaveCount(3);
      await inspect(page, 'search');
      await page.keyboard.press('Escape');
      if (options.isMobile) await chat.button('Show or hide the sidebar').click();
      await chat.button('Import and export').click();
      await page.locator('.report').waitFor();
      await inspect(page, 'data');
      await page.goto(server.url + link);
      await inspect(page, 'shared');
    });
  });
}
