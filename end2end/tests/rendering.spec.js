import { expect, paragraphs, test } from '../support/fixtures.js';

const pieces = (text, size) => text.match(new RegExp(`.{1,${size}}`, 'gsu'));
const lines = (count, line) => Array.from({ length: count }, (_, index) => `${line(index)}\n`).join('');

test('what was streamed is, node for node, what the server renders', async ({ chat }) => {
  const answer = [
    '# Title\n\nA [late link][a], **bold 🙂** and a note[^n].\n\n- [x] done\n- [ ] open\n  1. inner\n\n> quote\n',
    `\`\`\`js\n${lines(70, (n) => `const x${n} = "s"; // c`)}\`\`\`\n`,
    `| a | b |\n|---|--:|\n${lines(70, (n) => `| *r* | ${n} |`)}`,
    lines(70, (n) => `${n + 1}. item`),
    paragraphs(40),
    '$$\n\\sum_{i=1}^n \\frac{1}{i}\n$$\n\n<b>raw</b>\0\n',
  ].join('\n');
  for (const ending of ['', '\n[a]: https://a.example\n\n[^n]: The note.']) {
    (await (await chat.ask()).paced(pieces(answer + ending, 61), 20)).finish();
    await chat.is('complete');
    const live = await chat.text.innerHTML();
    await chat.reload();
    expect(await chat.text.innerHTML()).toBe(live);
  }
  await expect(chat.text.getByRole('link', { name: 'late link' })).toHaveAttribute('href', 'https://a.example');
});

test('a huge block is never laid out as a long row of siblings, and keeps its columns and numbers', async ({
  chat,
}) => {
  const wide = 'wide'.repeat(60);
  for (const [opening, line, last] of [
    ['```\n', 'x\n', wide],
    [`|${'a|'.repeat(12)}\n|${'-|'.repeat(12)}\n`, '|x|\n', `|${'x|'.repeat(11)}last|`],
    ['', '1. x\n', '1. last'],
    ['', 'x\n\n', 'last'],
  ]) {
    const call = (await chat.ask()).text(opening + line.repeat(1000));
    await expect(chat.text).toContainText('x');
    call.text(line.repeat(2200) + last).finish();
    await chat.is('complete');
    const live = await chat.text.innerHTML();
    await chat.reload();
    expect(await chat.text.innerHTML()).toBe(live);
    const mostSiblings = (root) => Math.max(...[root, ...root.querySelectorAll('*')].map((e) => e.childElementCount));
    expect(await chat.text.evaluate(mostSiblings), line).toBeLessThan(70);
    if (opening) {
      const box = chat.text.locator('pre, .table');
      await box.evaluate((element) => element.scrollTo(1e9, 0));
      const right = (locator) => locator.evaluate((element) => element.getBoundingClientRect().right);
      expect(await right(box.getByText(/wide|last/)), line).toBeLessThanOrEqual((await right(box)) + 1);
    }
  }
  await expect(chat.answers.nth(2).locator('ol').last()).toHaveAttribute('start', '3201');
  const left = (cell) => cell.evaluate((element) => element.offsetLeft + element.offsetWidth);
  const table = chat.answers.nth(1);
  expect(await left(table.locator('td').last())).toBe(await left(table.locator('th').last()));
});

test('math, prices, ranges and bold beside CJK come out right a character at a time', async ({ chat }) => {
  const answer = [
    'Take \\( a^* b^* \\).\n\\[\nx_1+x_2\n\\]\n`\\( a \\)`',
    'Tea is **$3.20**, cake $7, or R$ 15 and R$ 40; area is $r^2$.',
    '半径（\\(r\\)）、面积为$S$。',
    '**缓存（cache）**很重要 これは**「重要」**です **서버(server)**는 3~5, 6~7',
    'Fee: $f=4\\$$ each',
  ].join('\n\n');
  (await (await chat.ask()).paced(answer, 42)).finish();
  await chat.is('complete');
  await expect(chat.text.locator('math')).toHaveText([/a.b./, 'x1+x2', 'r2', 'r', 'S', 'f=4$']);
  await expect(chat.text.locator('math[display=block]')).toHaveCount(1);
  await expect(chat.text.locator('strong')).toHaveText(['$3.20', '缓存（cache）', '「重要」', '서버(server)']);
  await expect(chat.text.locator('code, em, del')).toHaveText(['\\( a \\)']);
  await expect(chat.text).toContainText('cake $7, or R$ 15 and R$ 40');
});

test('the deepest formulas and lists do not break the page', async ({ chat }) => {
  const formulas = ['{', '\\sqrt{', '\\frac1{', 'x^{', '\\left('].flatMap((opening) =>
    [60, 199, 399, 5000].map((depth) => `$$${opening.repeat(depth)}1${'}'.repeat(depth)}$$`),
  );
  await chat.exchange('Hello', `${formulas.join('\n\n')}\n\n${'> - '.repeat(2000)}deep\n\nEnd`);
  await expect(chat.text).toContainText('End');
});

test('an open code block is highlighted, and closes when its fence comes alone', async ({ chat }) => {
  const call = (await chat.ask()).text('```python\nreturn 1\n');
  await expect(chat.text.locator('.keyword')).toHaveText('return');
  await expect(chat.text.locator('.code-bar')).toHaveText('python');
  (await call.paced(['```', '\nAfter'])).finish();
  await expect(chat.text.locator('> p')).toHaveText('After');
});

test('markup from a model or a user never runs', async ({ chat, page }) => {
  const svg = '<svg onload="window.hit=1"></svg>';
  const text = [
    svg,
    `Inline ${svg} <script>window.hit=1</script>`,
    `$\\operatorname{${svg}}$ $\\text{${svg}}$`,
    '[a](javascript:window.hit=1) [b](data:text/html,x) <vbscript:x> ![c](data:image/svg+xml,x)',
    '```"><svg/onload=window.hit=1>\nx\n```',
  ].join('\n\n');
  await chat.exchange(text, text);
  for (const _ of ['live', 'stored']) {
    await expect(chat.text).toContainText(svg);
    await expect(page.locator('[data-content] :is(svg, script, a, img, [onload])')).toHaveCount(0);
    expect(await page.evaluate(() => window.hit)).toBeUndefined();
    await chat.reload();
  }
});

test('a remote image loads only after a click on a placeholder that names its host', async ({ chat, provider }) => {
  const url = `${provider.origin}/p.png?d=canary`;
  await chat.exchange('Hello', `![chart](${url}) ![again][r] <img src="${url}">\n\n[r]: ${url}`);
  await chat.reload();
  const placeholders = chat.text.getByRole('button', { name: `Load image from ${new URL(url).host}` });
  await expect(placeholders).toHaveCount(2);
  expect(provider.otherRequests).toHaveLength(0);
  await placeholders.first().click();
  await expect(chat.text.getByRole('img', { name: 'chart' })).toHaveJSProperty('naturalWidth', 40);
  expect(provider.otherRequests.map((request) => request.headers.referer)).toEqual([undefined]);
  expect(await chat.page.evaluate(() => window.hit)).toBeUndefined();
});

test('selections survive new text, in a finished block and in a growing one', async ({ chat, page }) => {
  const call = await chat.ask();
  for (const [opening, word, more] of [
    ['First paragraph.\n\nSecond', 'First', ' grows'],
    ['', 'Second', ' and **grows** on'.repeat(40)],
    ['\n\n- an item', 'item', ' grows\n- next\n\n- loose'],
    ['\n\n```py\nprint', 'print', '(1)\nx = 2\n```'],
    ['\n\nA snake_case and 2 *x', 'and 2', ' y* `z`'],
    ['\n\n| head |\n|---|\n| cell', 'cell', ` |\n${'| row |\n'.repeat(40)}\n`],
  ]) {
    call.text(opening);
    await expect(chat.text).toContainText(word);
    await chat.text.evaluate((root, word) => {
      const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
      while (!walker.nextNode().data.includes(word));
      const [node, start] = [walker.currentNode, walker.currentNode.data.indexOf(word)];
      getSelection().setBaseAndExtent(node, start, node, start + word.length);
    }, word);
    await call.paced([...pieces(more, 23), '']);
    expect(await page.evaluate(() => `${getSelection()}`)).toBe(word);
  }
  call.finish();
  await chat.is('complete');
  expect(await page.evaluate(() => `${getSelection()}`)).toBe('cell');
});

test('a delta changes as few nodes at the end of a huge block as at its start', async ({ chat }) => {
  for (const [opening, line] of [
    ['```py\n', 'x = f("a")  # b\n'],
    ['| a | b |\n|---|---|\n', '| one | **two** |\n'],
    ['', '- an *item*\n'],
    ['', 'A **long** paragraph. '],
  ]) {
    const call = (await chat.ask()).text(`${opening + line.repeat(3000)}${line.replace(/x|one|an|A/, 'MARK')}`);
    await expect(chat.text).toContainText('MARK');
    await chat.text.evaluate((root) => {
      window.changes = 0;
      const options = { subtree: true, childList: true, characterData: true, attributes: true };
      new MutationObserver((records) => (window.changes += records.length)).observe(root, options);
    });
    (await call.paced(Array(20).fill(line))).finish();
    await chat.is('complete');
    expect(await chat.page.evaluate(() => window.changes), line).toBeLessThan(20 * 15);
  }
});

// One style rule with `:has()` can make the browser go over the whole chat for each delta.
for (const [shape, opening, line] of [
  ['code', '```rust\n', 'let a = "b";\n'],
  ['a table', '| a | b |\n|---|---|\n', '| c | d |\n'],
  ['a list', '', '- a **b**\n'],
]) {
  test(`a delta at the end of ${shape} restyles few elements`, async ({ chat, page, browser }) => {
    await chat.exchange('Earlier', paragraphs(1000));
    const call = (await chat.ask()).text(opening + line.repeat(1000) + line.replace(/[ac]/, 'first'));
    await expect(chat.text).toContainText('first');
    const painted = () => page.evaluate(() => new Promise((done) => requestAnimationFrame(() => setTimeout(done))));
    await painted();
    await browser.startTracing(page, { categories: ['devtools.timeline'] });
    call.text(line.replace(/[ac]/, 'second'));
    await expect(chat.text).toContainText('second');
    await painted();
    const { traceEvents } = JSON.parse(await browser.stopTracing());
    const counts = traceEvents
      .filter(({ name }) => name === 'UpdateLayoutTree')
      .map(({ args }) => args.elementCount ?? 0);
    expect(Math.max(...counts)).toBeGreaterThan(0);
    expect(Math.max(...counts)).toBeLessThan(300);
  });
}

test('a formula that asks for black can be read in the dark', async ({ chat, page }) => {
  await page.emulateMedia({ colorScheme: 'dark' });
  await chat.exchange('Hello', '$\\textcolor{black}{a} {\\color{black} b}$');
  const colours = await chat.text.locator('mi').evaluateAll((all) => all.map((mi) => getComputedStyle(mi).color));
  const isLight = (colour) => Number(colour.match(/^oklab\((\S+)/)?.[1]) > 0.45;
  expect(colours.map(isLight), `${colours}`).toEqual([true, true]);
});
