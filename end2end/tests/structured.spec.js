import { json } from 'node:stream/consumers';
import { expect, inspect, LOOKS, test } from '../support/fixtures.js';

const river = { type: 'object', properties: { name: { type: 'string' }, km: { type: 'integer', minimum: 1 } } };
const SCHEMA = JSON.stringify({ type: 'object', properties: { rivers: { type: 'array', items: river } } }, null, 1);
const VALUE = {
  title: '**Long** <b>rivers</b>',
  rivers: [
    { name: 'Nile', km: 6650, seas: ['Mediterranean'] },
    { name: 'Han', km: 514, navigable: false },
  ],
  about: { year: 2027, note: null },
};

test('an answer streams as raw text, and becomes a table to copy and download', async ({ chat, page, context }) => {
  await context.grantPermissions(['clipboard-read']);
  await chat.setSchema(SCHEMA);
  await chat.reload();
  const [call, text] = [await chat.ask(), JSON.stringify(VALUE)];
  expect(call.body.response_format.json_schema.schema).toEqual(JSON.parse(SCHEMA));
  call.text(text.slice(0, 30));
  await expect(chat.text.locator('pre')).toHaveText(text.slice(0, 30));
  call.text(text.slice(30)).finish();
  await chat.is('complete');

  for (const step of [() => {}, () => chat.reload()]) {
    await step();
    await expect(chat.answer.getByRole('columnheader')).toHaveText(['name', 'km', 'seas', 'navigable']);
    await expect(chat.answer.locator('.tree')).toContainText(VALUE.title);
    await expect(chat.text).toBeHidden();
  }
  await chat.button('Copy JSON').click();
  expect(JSON.parse(await page.evaluate(() => navigator.clipboard.readText()))).toEqual(VALUE);
  const [saved] = await Promise.all([page.waitForEvent('download'), page.getByLabel('Download JSON').click()]);
  expect(await json(await saved.createReadStream())).toEqual(VALUE);
  await chat.button('Raw').click();
  await expect(chat.text.locator('pre')).toHaveText(text, { useInnerText: true });
});

test('an answer that does not fit says where, and one click tells the model', async ({ chat, provider }) => {
  await chat.setSchema(SCHEMA);
  (await chat.ask()).text('{"rivers":[{"km":0}]}').finish();
  await expect(chat.answer.locator('.problem')).toContainText('at /rivers/0/km, rule `minimum`');
  await chat.button('Ask to correct it').click();
  const call = await provider.call();
  expect(call.turns.slice(-2)).toEqual(['assistant: {"rivers":[{"km":0}]}', expect.stringContaining('/rivers/0/km')]);
  call.text('{"rivers":[]}').finish();
  await expect(chat.answer).toContainText('Fits the schema');
});

test('a broken schema is refused, and the message is kept', async ({ chat, page, provider, allowErrors }) => {
  allowErrors(/status of 400/);
  await chat.setSchema('{"type": "object",}');
  await chat.send('Hello');
  await expect(page.getByRole('alert')).toContainText('The schema is not valid JSON');
  await expect(chat.box).toHaveValue('Hello');
  expect(provider.calls).toHaveLength(0);
});

for (const [look, options] of Object.entries(LOOKS)) {
  test.describe(look, () => {
    test.use(options);

    test('a value and its sources fit and are accessible', async ({ chat, page }) => {
      await chat.setSchema(SCHEMA);
      const links = [
        { url: 'https://rivers.example/nile', title: 'The <i>Nile</i>' },
        { url: 'https://a.example/han' },
      ];
      const annotations = links.map((link) => ({ url_citation: link }));
      (await chat.ask('List two rivers')).delta({ content: JSON.stringify(VALUE), annotations }).finish();
      await chat.is('complete');
      await expect(chat.answer.locator('.sources li')).toHaveText([
        /The <i>Nile<\/i>\s*rivers.example/,
        /a.example\/han/,
      ]);
      await expect(chat.answer.getByRole('link', { name: 'Nile' })).toHaveAttribute('href', links[0].url);
      await inspect(page, 'structured');
      await chat.button('Chat options').click();
      await page.getByLabel('JSON Schema').waitFor();
      await inspect(page, 'schema');
    });
  });
}
