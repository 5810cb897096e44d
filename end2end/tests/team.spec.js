// Inviting, joining, limits, and the pages of accounts and usage.
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { Chat } from '../support/chat.js';
import { test as base, expect, inspect, LOOKS } from '../support/fixtures.js';
import { BINARY } from '../support/server.js';

const PASSWORD = 'correct horse';

const test = base.extend({
  /** A page in a browser of its own. */
  visitor: async ({ browser, server: _outlivesThePage }, use) => {
    const context = await browser.newContext();
    const errors = [];
    context.on('weberror', (error) => errors.push(error.error().stack));
    await use(await context.newPage());
    await context.close();
    expect(errors).toEqual([]);
  },
});

async function open(page, url) {
  await page.goto(url);
  await page.locator('html[data-hydrated]').waitFor();
}

const press = (scope, name) => scope.getByRole('button', { name, exact: true }).click();
const card = (page, name) => page.getByRole('region', { name, exact: true });

async function enter(page, name, password, button) {
  await page.locator('html[data-hydrated]').waitFor();
  await page.getByLabel('Name').fill(name);
  await page.getByLabel('Password').fill(password);
  await press(page, button);
}

async function join(page, server, provider) {
  await open(page, (await (await server.api('/team/invitations', {})).json()).secret);
  await enter(page, 'guest', PASSWORD, 'Create account');
  const { id } = await (
    await (await new Chat(page, provider).ready()).page.request.get(`${server.url}/api/account`)
  ).json();
  return [new Chat(page, provider), `/team/${id}`];
}

test('one person alone sees no password form', async ({ visitor, server }) => {
  await open(visitor, server.url);
  await expect(visitor.locator('main')).toContainText('brooklet link');
  await expect(visitor.locator('input')).toHaveCount(0);
  await open(visitor, `${server.url}/sign-in#spent`);
  await expect(visitor.getByRole('alert')).toContainText('has been used');
});

test('an invited person joins, chats apart, signs out and signs in again', async ({
  chat,
  page,
  visitor,
  provider,
  server,
}) => {
  await chat.exchange('The owner’s', 'Hi');
  await press(page, 'Settings');
  await page.getByRole('link', { name: 'Account and usage' }).click();
  await page.getByRole('link', { name: 'Team' }).click();
  await page.locator('html[data-hydrated]').waitFor();
  await page.getByLabel('Whom it is for').fill('A guest');
  await press(page, 'Create an invitation');
  await expect(page.getByLabel('Copy it now')).toBeFocused();
  const link = await page.getByLabel('Copy it now').inputValue();
  await expect(card(page, 'Invitations')).toContainText('A guest');

  await open(visitor, link);
  await inspect(visitor, 'join');
  await enter(visitor, 'Owner', PASSWORD, 'Create account');
  await expect(visitor.getByRole('alert')).toContainText('taken');
  await enter(visitor, 'Guest', PASSWORD, 'Create account');
  const own = await new Chat(visitor, provider).ready();
  await own.exchange('The guest’s', 'Hi');
  await expect(visitor.locator('.chats a')).toHaveText(['The guest’s']);
  await own.box.fill('An unsent draft');
  await press(visitor, 'Settings');
  await expect(visitor.getByRole('link', { name: 'Manage connections' })).toBeHidden();

  const url = visitor.url();
  await open(visitor, `${server.url}/account`);
  await expect(visitor.getByRole('navigation').getByRole('link')).toHaveText(['← Chat', 'Account', 'Usage']);
  await press(visitor, 'Sign out');
  await expect(visitor.locator('h1')).toHaveText('Sign in to Brooklet');
  expect(await visitor.evaluate(() => JSON.stringify({ ...localStorage }))).toBe('{}');
  await open(visitor, link);
  await visitor.getByRole('link', { name: 'Already joined?' }).click();
  await expect(visitor.locator('h1')).toHaveText('Sign in to Brooklet');
  await open(visitor, url);
  await enter(visitor, 'guest', 'a wrong one', 'Sign in');
  await expect(visitor.getByRole('alert')).toContainText('wrong');
  await inspect(visitor, 'sign-in');
  await enter(visitor, 'guest', PASSWORD, 'Sign in');
  await expect((await own.ready()).questions).toHaveText(['The guest’s']);
});

test('someone who is signed out in mid-chat is led back to it, with their draft', async ({
  visitor,
  server,
  provider,
}) => {
  const [own] = await join(visitor, server, provider);
  await own.exchange('Hello', 'Hi');
  await visitor.context().clearCookies();
  await own.send('Still there?');
  await visitor.getByRole('link', { name: 'Sign in again' }).click();
  await expect(visitor.getByLabel('Name')).toBeFocused();
  await enter(visitor, 'guest', PASSWORD, 'Sign in');
  await expect((await own.ready()).text).toHaveText('Hi');
  await expect(own.box).toHaveValue('Still there?');
});

test('an owner with no password is warned before signing out', async ({ chat: _, page, server, allowErrors }) => {
  allowErrors(/status of 401/);
  await open(page, `${server.url}/account`);
  let question;
  page.once('dialog', (dialog) => {
    question = dialog.message();
    dialog.accept();
  });
  await press(page, 'Sign out');
  await expect(page.locator('h1')).toHaveText('Sign in to Brooklet');
  expect(question).toContain('You have no password');
});

test('only the owner is led to the connections', async ({ chat, visitor, server, provider }) => {
  const [own, path] = await join(visitor, server, provider);
  for (const [one, count] of [
    [chat, 1],
    [own, 0],
  ]) {
    const links = one.page.getByRole('link', { name: 'Manage connections' });
    (await one.ask()).refuse(401, 'Wrong key');
    await expect(one.button('Regenerate')).toBeVisible();
    await expect(links).toHaveCount(count);
    await one.model.click();
    await expect(one.page.getByRole('option')).toHaveCount(2);
    await expect(links).toHaveCount(2 * count);
  }
  await server.api(`${path.replace('/team', '/team/users')}/allowance`, { models: [] }, 'PUT');
  await own.open(server.url);
  await expect(visitor.locator('.welcome')).toContainText('Ask an admin');
});

test('a password that is sent before the wasm has loaded goes nowhere', async ({ visitor, server }) => {
  await server.api('/account/password', { password: PASSWORD }, 'PUT');
  await visitor.route('**/*.wasm', () => {});
  await visitor.goto(server.url, { waitUntil: 'domcontentloaded' });
  await visitor.getByLabel('Name').fill('owner');
  await visitor.getByLabel('Password').fill(PASSWORD);
  await visitor.keyboard.press('Enter');
  await expect(visitor.getByLabel('Password')).toHaveValue(PASSWORD);
  expect(visitor.url()).toBe(`${server.url}/`);
});

test('an admin limits, disables and deletes a member', async ({ chat: _, page, visitor, server, provider }) => {
  const [own, path] = await join(visitor, server, provider);
  await open(page, server.url + path);
  await page.getByLabel('Models').fill('openai:brook-large, ');
  await page.getByLabel('Budget', { exact: true }).fill('045');
  await page.getByLabel('Period').selectOption('A day');
  await press(card(page, 'Limits'), 'Save');
  await expect(page.getByRole('alert')).toHaveText('Saved.');

  await expect((await own.reload()).model).toContainText('brook-large');
  await own.exchange('Hello', 'Hi');
  await own.send('Again');
  await expect(visitor.getByRole('alert')).toContainText('Your budget for today is used up');
  await expect(own.box).toHaveValue('Again');

  await press(page, 'Disable');
  await expect(page.locator('.standing')).toHaveText('Member · Disabled · Used today: 46 tokens of 45 tokens');
  expect((await visitor.reload()).status()).toBe(401);
  page.once('dialog', (dialog) => dialog.dismiss());
  await press(page, 'Delete');
  page.once('dialog', (dialog) => dialog.accept());
  await press(page, 'Delete');
  await expect(card(page, 'People').getByRole('link')).toHaveText(['owner']);
});

test('a member makes a token, changes their password, and has it reset', async ({ visitor, server, provider }) => {
  await join(visitor, server, provider);
  await open(visitor, `${server.url}/account`);
  await visitor.getByLabel('What it is for').fill('<b>script');
  await press(visitor, 'Create a token');
  await expect(card(visitor, 'API tokens')).toContainText('<b>script');
  const headers = { authorization: `Bearer ${await visitor.getByLabel('Copy it now').inputValue()}` };
  expect((await fetch(`${server.url}/api/conversations`, { headers })).status).toBe(200);
  await press(visitor, 'Revoke');
  await expect(card(visitor, 'API tokens')).toContainText('None.');
  expect((await fetch(`${server.url}/api/conversations`, { headers })).status).toBe(401);

  await visitor.getByLabel('Current password').fill(PASSWORD);
  await visitor.getByLabel('New password').fill('battery staple');
  await press(visitor, 'Save');
  await expect(visitor.getByRole('alert')).toHaveText('Saved.');
  await open(visitor, execFileSync(BINARY, ['user', 'reset-password', 'guest'], { env: server.env }).toString().trim());
  await visitor.getByLabel('New password').fill(PASSWORD);
  await press(visitor, 'Save');
  await new Chat(visitor, provider).ready();
});

test('an admin shares a preset, and keeps links to members', async ({ chat, page, visitor, server, provider }) => {
  const [own] = await join(visitor, server, provider);
  await server.api('/presets', { name: 'Terse', setup: { options: { system: 'Be terse.' } } });
  for (const [one, button] of [
    [chat, 'Share'],
    [own, 'Use'],
  ]) {
    await one.button('Chat options').click();
    await one.button('Presets').click();
    await one.button(button).click();
    await expect(page.getByRole('button', { name: 'Withdraw' })).toBeVisible();
  }
  expect((await own.ask()).turns[0]).toBe('system: Be terse.');

  await open(page, `${server.url}/team`);
  await page.getByLabel('Shared links open only').check();
  await press(card(page, 'For everyone'), 'Save');
  await expect(page.getByRole('alert')).toHaveText('Saved.');
  expect((await (await server.api('/team')).json()).rules).toEqual({ links_for_members: true, keep_days: null });
});

test('an edit outlasts another form’s call, and a rule that deletes asks first', async ({ chat: _, page, server }) => {
  await open(page, `${server.url}/team`);
  const days = page.locator('[name=keep_days]');
  await days.fill('30');
  await page.locator('[name=label]').fill('A colleague');
  await page.keyboard.press('Enter');
  await expect(card(page, 'Invitations').getByRole('listitem')).toContainText('A colleague');
  await expect(page.locator('[name=label]')).toHaveValue('');
  await expect(days).toHaveValue('30');

  const questions = [];
  page.on('dialog', (dialog) => (questions.push(dialog.message()) === 1 ? dialog.dismiss() : dialog.accept()));
  await press(card(page, 'For everyone'), 'Save');
  expect((await (await server.api('/team')).json()).rules.keep_days).toBe(null);
  await press(card(page, 'For everyone'), 'Save');
  await expect(page.getByRole('alert')).toHaveText('Saved.');
  expect(questions).toHaveLength(2);
  expect((await (await server.api('/team')).json()).rules.keep_days).toBe(30);
});

test('a link that is spent says so before anything is typed', async ({ visitor, server }) => {
  for (const path of ['join', 'reset-password']) {
    await open(visitor, `${server.url}/${path}#spent`);
    await expect(visitor.getByRole('alert')).toContainText('has been used');
  }
});

for (const [look, options] of Object.entries({ ...LOOKS, korean: { locale: 'ko-KR' } })) {
  test.describe(look, () => {
    test.use(options);

    test('the pages of accounts and usage are whole and accessible', async ({ chat: _, page, server, provider }) => {
      const { secret } = await (await server.api('/team/invitations', {})).json();
      await server.api('/join', { token: secret.split('#')[1], name: 'guest', password: PASSWORD });
      for (const model of ['brook-small', 'brook-large', 'brook-large']) {
        const answer = server.api('/chat/stream', { message: 'Hello', model });
        (await provider.call()).text('Hi').finish('stop', { cost: 0.25 });
        await (await answer).text();
      }
      const { users } = await (await server.api('/team')).json();
      for (const path of ['account', 'team', `team/${users[1].id}`, 'usage?by=user', 'usage']) {
        await open(page, `${server.url}/${path}`);
        await inspect(page, path.replace(/\W.*/, '-one'));
      }
      await expect(page.locator('.chart')).toHaveCount(3);
      await expect(page.locator('.sums tbody tr').first()).toHaveText(/^openai:brook-large22468\$0\.50/);
      const overflows = (all) => all.map((box) => box.scrollWidth - box.clientWidth);
      expect(await page.locator('.sums').evaluateAll(overflows)).toEqual([0, 0]);
      const download = page.waitForEvent('download');
      await page.getByRole('link', { name: 'CSV' }).click();
      expect(
        readFileSync(await (await download).path(), 'utf8')
          .trim()
          .split('\n'),
      ).toHaveLength(3);
    });
  });
}
