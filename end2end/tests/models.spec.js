import { test as base, expect, inspect, LOOKS } from '../support/fixtures.js';

const ABLE = {
  id: 'brook/able',
  name: 'Brook: Able <b>',
  context_length: 131_072,
  architecture: { input_modalities: ['text', 'image'] },
  supported_parameters: ['tools', 'temperature', 'reasoning'],
  pricing: { prompt: '0.000003', completion: '0.000015', input_cache_read: '0.0000003' },
};
const PLAIN = {
  id: 'brook/plain',
  context_length: 400,
  supported_parameters: [],
  pricing: { prompt: 0, completion: 0 },
};
const OTHERS = Array.from({ length: 600 }, (_, index) => ({ id: `maker-${index % 7}/model-${index}` }));

const test = base.extend({
  listing: { models: [ABLE, PLAIN, ...OTHERS] },
  settings: ({ provider }, use) =>
    use({
      OPENAI_DIALECT: 'groq',
      VLLM_BASE_URL: `${provider.origin}/silent`,
      BROOKLET_FALLBACKS: 'openai:brook/plain',
    }),
});

test('the picker searches hundreds of models by keyboard, beside a provider that hangs', async ({ chat, page }) => {
  const [search, options] = [page.getByRole('combobox'), page.getByRole('option')];
  await chat.model.click();
  await expect(options.first()).toHaveText(
    'Brook: Able <b>Groq · 128K context · Tools · Images · Reasoning · $3.00 in, $15.00 out per 1M',
  );
  await expect(page.getByRole('dialog')).toContainText('552 more. Type to narrow the list.Asking vLLM for its models…');
  await expect(search).toBeFocused();
  await page.keyboard.type('MODEL-59 maker-3');
  await expect(options).toHaveText([/model-59Groq/, /model-591/, /model-598/]);
  await page.keyboard.press('ArrowUp');
  await page.keyboard.press('Enter');
  await expect(chat.box).toBeFocused();
  await chat.exchange('Hello', 'Hi');
  await expect(chat.answer).toContainText('maker-3/model-598');

  await chat.model.click();
  await search.fill('My-Private');
  await options.filter({ hasText: 'on Groq' }).click();
  expect((await chat.ask()).body.model).toBe('My-Private');
});

test('options are offered where the model takes them, and stay with their chat', async ({ chat, page }) => {
  const fields = page.locator('#options label');
  await expect(chat.model).toContainText('Able');
  await chat.button('Chat options').click();
  await page.getByLabel('System prompt').fill('Be brief.');
  await page.getByLabel('Reasoning effort').selectOption('High');
  await page.getByLabel('Temperature').fill('7');
  await page.getByLabel('Length limit').fill('50');
  await expect(page.getByLabel('Temperature')).toHaveValue('2');
  await chat.reload();
  let call = await chat.ask();
  const sent = ({ body, turns }) => [turns[0], body.reasoning_effort, body.temperature, body.max_completion_tokens];
  expect(sent(call)).toEqual(['system: Be brief.', 'high', 2, 50]);
  call.text('Hi').finish();
  await chat.is('complete');

  await chat.reload();
  await chat.pick('brook/plain');
  await expect(chat.button('Calculator')).toBeHidden();
  await chat.button('Chat options').click();
  await expect(fields).toHaveText(['System prompt', 'Length limit in tokens', 'JSON Schema for answers']);
  await expect(page.getByLabel('System prompt')).toHaveValue('Be brief.');
  await page.keyboard.press('Escape');
  call = await chat.ask();
  expect(sent(call)).toEqual(['system: Be brief.', undefined, undefined, 50]);

  await page.getByRole('link', { name: 'New chat' }).click();
  await expect(chat.answers).toHaveCount(0);
  expect(sent(await chat.ask())).toEqual(['user: Hello', undefined, undefined, undefined]);
});

test('the page says what it waits for, and Stop ends the wait', async ({ chat }) => {
  (await chat.ask()).refuse(429, 'slow', { 'retry-after': '9' });
  await expect(chat.answer).toHaveText('brook/able hit a rate limit. Trying again after 9.0 s…');
  await chat.button('Stop').click();
  await chat.is('stopped');
  await expect(chat.answer).not.toContainText('Trying again');
});

test('costs add up, with cached tokens and stopped answers', async ({ chat, page }) => {
  const usage = { prompt_tokens: 11_000, completion_tokens: 1000, prompt_tokens_details: { cached_tokens: 10_000 } };
  (await chat.ask()).text('Hi').finish('stop', usage);
  await expect(page.locator('.cost')).toContainText('$0.021');
  await chat.button('Details').click();
  await expect(page.locator('.details')).toContainText(/Of those, cached10000.*Cost\$0\.021/);

  (await chat.ask('More')).text('word'.repeat(1000));
  await expect(chat.text).toContainText('word');
  await chat.button('Stop').click();
  await expect(page.locator('.cost')).toContainText('$0.036');
  await chat.reload();
  await expect(page.locator('.cost')).toContainText('$0.036');
  await chat.answer.getByRole('button', { name: 'Details' }).click();
  await expect(page.locator('.details')).toContainText(/Costabout \$0\.015.*finishes and bills a stopped answer/);
});

for (const [look, options] of Object.entries(LOOKS)) {
  test.describe(look, () => {
    test.use(options);

    test('a fallback and a trimmed chat are told, and the panels are accessible', async ({ chat, page }) => {
      await chat.exchange('Tell me about brooks.', 'A brook is a small stream. '.repeat(50));
      (await chat.ask('And rivers?')).refuse(503, 'down', { 'retry-after': '60' });
      const call = await chat.provider.call();
      expect([call.body.model, call.turns]).toEqual(['brook/plain', ['user: And rivers?']]);
      call.text('They are larger.').finish();
      await chat.is('complete');
      await chat.reload();
      await expect(chat.answer.locator('.remark')).toHaveText([
        'The chosen model had an error, so brook/plain was asked.',
        'The chat has outgrown this model, which did not see its first 2 messages.',
      ]);
      await inspect(page, `${look}-fallback`);
      await chat.model.click();
      await expect(page.getByRole('option')).toHaveCount(50);
      await inspect(page, `${look}-models`);
      await page.keyboard.press('Escape');
      await chat.button('Chat options').click();
      await expect(page.getByLabel('Temperature')).toBeVisible();
      await inspect(page, `${look}-options`);
    });
  });
}
