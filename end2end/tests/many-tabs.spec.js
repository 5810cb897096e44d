import { expect, test } from '../support/fixtures.js';

test.use({ settings: { BROOKLET_PUBLIC_URL: 'http://chat.test' } });

for (const host of ['127.0.0.1', 'chat.test']) {
  test(`ten tabs with running answers still load, stream and stop on ${host}`, async ({ server, newTab }) => {
    const origin = `http://${host}:${server.port}`;
    const tabs = [];
    for (let number = 0; number < 10; number++) {
      const chat = await newTab(origin + (number ? '' : server.signInPath));
      tabs.push({ chat, call: await chat.ask(`Tab ${number}`) });
    }
    expect(await tabs[0].chat.page.evaluate(() => isSecureContext)).toBe(host === '127.0.0.1');

    // The tabs that were used last have the open connections. One freezes, and one closes.
    const [frozen, closed] = tabs.splice(-2);
    const session = await frozen.chat.page.context().newCDPSession(frozen.chat.page);
    await session.send('Debugger.enable');
    await session.send('Debugger.pause');
    await closed.chat.page.close();

    await expect((await newTab(origin)).page.getByRole('listitem')).toHaveCount(10);
    for (const [number, { chat, call }] of tabs.entries()) {
      call.text(`Answer ${number}`);
      await expect(chat.text).toHaveText(`Answer ${number}`);
    }
    for (const { chat, call } of tabs) {
      await chat.button('Stop').click();
      await call.closed();
      await chat.is('stopped');
    }
    expect(frozen.call.isClosed).toBe(false);
  });
}

test('copying works on plain HTTP', async ({ server, newTab }) => {
  const chat = await newTab(`http://chat.test:${server.port}${server.signInPath}`);
  const code = Array.from({ length: 70 }, (_, line) => `  x = ${line}\n`).join('\n');
  const answer = `**Run**:\n\n\`\`\`py\n${code}\`\`\``;
  await chat.exchange('Hello', answer);
  for (const [name, expected] of Object.entries({ Copy: answer, 'Copy code': code.trimEnd() })) {
    await chat.answer.getByRole('button', { name, exact: true }).click();
    await chat.box.fill('');
    await chat.box.press('ControlOrMeta+V');
    await expect(chat.box).toHaveValue(expected);
  }
});
