// Real MCP servers: the reference one on both transports, and one that is written in Python.
import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { Chat } from '../support/chat.js';
import { test as base, expect, inspect, LOOKS } from '../support/fixtures.js';
import { findProgram, freePort, launch, pause } from '../support/programs.js';

const EVERYTHING = findProgram('mcp-server-everything');
const KEY = 'sk-provider-secret';

const test = base.extend({
  transport: ['stdio', { option: true }],
  others: [{}, { option: true }],
  settings: async ({ transport, others }, use, info) => {
    let everything = { command: EVERYTHING, args: ['stdio'], env: { DECLARED: 'yes' } };
    let program;
    if (transport === 'http') {
      const port = await freePort();
      program = launch(EVERYTHING, ['streamableHttp'], { env: { PATH: process.env.PATH, PORT: port } });
      await program.printed(/listening on port/);
      everything = { type: 'http', url: `http://127.0.0.1:${port}/mcp` };
    }
    const file = info.outputPath('mcp.json');
    writeFileSync(file, JSON.stringify({ mcpServers: { everything, ...others } }));
    await use({ BROOKLET_MCP_CONFIG: file, BROOKLET_GRACE: '1s', OPENAI_API_KEY: KEY, PATH: process.env.PATH });
    await program?.end();
  },
});

const section = (chat, name) =>
  chat.page.locator('#servers section', { has: chat.page.getByLabel(name, { exact: true }) });
const cards = (chat) => chat.answer.locator('.tool');
const hasStatus = (card, status) => expect(card).toHaveAttribute('data-tool-status', status);

async function switchOn(chat, name = 'everything') {
  await chat.button('MCP').click();
  await expect(section(chat, name)).toHaveAttribute('data-state', 'ready', { timeout: 60_000 });
  await chat.page.getByLabel(name, { exact: true }).check();
  await chat.page.keyboard.press('Escape');
}

/** Has the model ask for these calls, each a name and its arguments. */
async function askFor(chat, ...calls) {
  const call = await chat.ask();
  for (const [index, [name, args]] of calls.entries()) call.tool(index, name, JSON.stringify(args));
  call.finish('tool_calls');
  await expect(cards(chat)).toHaveCount(calls.length);
  return call;
}

/** Ends the answer, and gives what the model was told of its calls. */
async function results(chat) {
  const call = await chat.provider.call();
  call.text('Done.').finish();
  await chat.is('complete');
  const last = call.body.messages.findLastIndex(({ role }) => role === 'assistant');
  return call.body.messages.slice(last + 1).map(({ content }) => content);
}

const children = (pid) => execFileSync('pgrep', ['-P', pid], { encoding: 'utf8' }).trim().split('\n').map(Number);

for (const transport of ['stdio', 'http']) {
  test.describe(transport, () => {
    test.use({ transport });

    test('calls are allowed or refused, and text, JSON and images show', async ({ chat }) => {
      await switchOn(chat);
      await askFor(
        chat,
        ['everything__get-sum', { a: 2, b: 40 }],
        ['everything__echo', { message: 'no' }],
        ['everything__get-structured-content', { location: 'Chicago' }],
        ['everything__get-tiny-image', {}],
      );
      const [sum, echo, json, image] = await cards(chat).all();
      await expect(sum).toContainText('{"a":2,"b":40}');
      await echo.getByRole('button', { name: 'Refuse' }).click();
      await hasStatus(echo, 'refused');
      for (const card of [sum, json, image]) {
        await card.getByRole('button', { name: 'Allow once' }).click();
        await hasStatus(card, 'done');
      }
      expect(await results(chat)).toEqual([/42/, /refused/, /humidity/, /Image 1/].map(expect.stringMatching));

      await chat.reload();
      await expect(sum).toContainText('is 42');
      await expect(json.getByRole('listitem').filter({ hasText: 'humidity' })).toBeVisible();
      await expect.poll(() => image.getByRole('img').evaluate((element) => element.naturalWidth)).toBeGreaterThan(0);
    });

    test('the view keeps to the end through approvals', async ({ chat }) => {
      await chat.exchange('Hello', 'Line\n\n'.repeat(60));
      await switchOn(chat);
      await askFor(chat, ['everything__echo', { message: 'no' }], ['everything__echo', { message: 'yes' }]);
      await cards(chat).first().getByRole('button', { name: 'Refuse' }).click();
      await cards(chat).last().getByRole('button', { name: 'Allow once' }).click();
      (await chat.provider.call()).text(`${'Line\n\n'.repeat(20)}End`).finish();
      await expect(chat.text.getByText('End')).toBeInViewport();
    });

    test('Stop ends a slow tool, and the server goes on serving', async ({ chat, provider }) => {
      await switchOn(chat);
      await askFor(chat, ['everything__trigger-long-running-operation', { duration: 600, steps: 600 }]);
      await chat.button('Allow once').click();
      await hasStatus(cards(chat), 'running');
      await chat.button('Stop').click();
      await chat.is('stopped');
      await expect(cards(chat)).toContainText('Cancelled');
      expect(provider.calls).toHaveLength(1);

      await askFor(chat, ['everything__echo', { message: 'still here' }]);
      await chat.button('Allow once').click();
      expect(await results(chat)).toEqual(['Echo: still here']);
    });
  });
}

test('a wait outlasts a reload and a closed tab, and is answered on another device', async ({
  chat,
  browser,
  provider,
}) => {
  await switchOn(chat);
  const first = await askFor(chat, ['everything__echo', { message: 'once' }]);
  await first.closed();
  await chat.reload();
  await hasStatus(cards(chat), 'needs_approval');
  const url = chat.page.url();
  await chat.page.goto('about:blank');
  await pause(2500);

  const phone = await browser.newContext({ ...LOOKS.phone, extraHTTPHeaders: { authorization: 'Bearer token' } });
  const other = await new Chat(await phone.newPage(), provider).open(url);
  await chat.open(url);
  await other.button('Allow once').tap();
  expect(await results(chat)).toEqual(['Echo: once']);
  await expect(chat.button('Allow once')).toHaveCount(0);
  expect(provider.calls).toHaveLength(2);
  await phone.close();
});

test('tools are switched for each chat, and one can be allowed for good', async ({ chat }) => {
  await switchOn(chat);
  await chat.reload();
  await chat.button('MCP').click();
  await chat.page.getByText(/of \d+ tools on/).click();
  await chat.page.getByLabel('Get Sum').uncheck();
  await chat.page.keyboard.press('Escape');
  const { body } = await askFor(chat, ['everything__echo', { message: 'a' }]);
  const offered = body.tools.map((tool) => tool.function.name);
  expect([offered.includes('everything__echo'), offered.includes('everything__get-sum')]).toEqual([true, false]);
  await chat.button('Always allow this tool').click();
  await results(chat);
  await askFor(chat, ['everything__echo', { message: 'b' }]);
  expect(await results(chat)).toEqual(['Echo: b']);

  await chat.button('MCP').click();
  await chat.page.getByText(/of \d+ tools on/).click();
  await chat.button('Always allowed. Ask again').click();
  await expect(chat.button('Always allowed. Ask again')).toHaveCount(0);
  await chat.page.keyboard.press('Escape');
  await askFor(chat, ['everything__echo', { message: 'c' }]);
  await hasStatus(cards(chat), 'needs_approval');

  await chat.page.getByRole('link', { name: 'New chat' }).click();
  await expect(chat.answers).toHaveCount(0);
  expect((await chat.ask()).body.tools).toBeUndefined();
});

test('a child has only its own variables, is started again after a crash, and ends with us', async ({
  chat,
  server,
}) => {
  await switchOn(chat);
  await askFor(chat, ['everything__trigger-long-running-operation', { duration: 600, steps: 1 }]);
  await chat.button('Allow once').click();
  await hasStatus(cards(chat), 'running');
  process.kill(children(server.program.pid)[0], 'SIGKILL');
  expect(await results(chat)).toEqual([expect.stringContaining('gave no result')]);

  const state = async () => (await (await server.api('/mcp')).json())[0].state;
  await server.program.printed(/is down.*is ready/s);
  await expect.poll(state).toBe('ready');
  await askFor(chat, ['everything__get-env', {}]);
  await chat.button('Allow once').click();
  expect(Object.keys(JSON.parse((await results(chat))[0])).sort()).toEqual(['DECLARED', 'PATH']);

  const [child] = children(server.program.pid);
  await server.program.end();
  expect(() => process.kill(child, 0)).toThrow('ESRCH');
});

test.describe('mcp-server-time', () => {
  test.use({ others: { time: { command: findProgram('mcp-server-time'), args: ['--local-timezone=UTC'] } } });

  test('converts a time, and its error goes to the model', async ({ chat }) => {
    await switchOn(chat, 'time');
    const args = { source_timezone: 'UTC', time: '12:00', target_timezone: 'Asia/Seoul' };
    await askFor(chat, ['time__convert_time', args], ['time__convert_time', { ...args, time: 'noon' }]);
    await chat.button('Always allow this tool').first().click();
    expect(await results(chat)).toEqual([/T21:00:00\+09:00/, /^Error: .*format/].map(expect.stringMatching));
    await hasStatus(cards(chat).last(), 'failed');
  });
});

for (const [look, options] of Object.entries(LOOKS)) {
  test.describe(look, () => {
    test.use({ ...options, others: { notes: { command: 'no-such-program' } } });

    test('servers, approvals and results fit and are accessible', async ({ chat, page }) => {
      await switchOn(chat);
      await chat.button('MCP').click();
      await page.getByLabel('notes').check();
      await expect(section(chat, 'notes')).toContainText('`no-such-program` could not be started');
      await page
        .getByText(/of \d+ tools on/)
        .first()
        .click();
      await inspect(page, 'servers');
      await page.keyboard.press('Escape');

      const message = `<img src=x onerror="window.hit=1"> ${'A long argument. '.repeat(6)}`;
      await askFor(
        chat,
        ['everything__get-structured-content', { location: 'Chicago' }],
        ['everything__echo', { message }],
      );
      await chat.button('Allow once').first().click();
      await hasStatus(cards(chat).first(), 'done');
      await expect(chat.answer).toContainText('the model lacked their tools: notes');
      await inspect(page, 'approval');
      await chat.button('Allow once').click();
      await results(chat);
      await expect(cards(chat).last()).toContainText(`Echo: ${message}`);
      expect(await page.evaluate(() => window.hit)).toBeUndefined();
    });
  });
}
