import { expect, inspect, LOOKS, test } from '../support/fixtures.js';

const models = [
  { id: 'sighted', architecture: { input_modalities: ['text', 'image', 'file'] } },
  { id: 'blind', architecture: { input_modalities: ['text'] } },
];
test.use({ listing: { models } });

const file = (name, content) => ({ name, mimeType: 'application/octet-stream', buffer: Buffer.from(content) });
const uploads = (chat) => chat.page.locator('.uploads li');

async function pick(chat, ...files) {
  const [chooser] = await Promise.all([chat.page.waitForEvent('filechooser'), chat.button('Attach files').click()]);
  await chooser.setFiles(files);
}

/** Real files, made by the browser. */
async function samples(context) {
  const page = await context.newPage();
  await page.setViewportSize({ width: 400, height: 300 });
  await page.setContent('<body style="background: #cde"><h1>River report</h1><p>The first flood, in Köln.</p>');
  const [png, pdf] = [await page.screenshot(), await page.pdf()];
  await page.setContent(`<img src="data:image/png;base64,${png.toString('base64')}">`);
  const scan = await page.pdf();
  await page.close();
  return { image: file('river.png', png), pdf: file('report.pdf', pdf), scan: file('scan.pdf', scan) };
}

/** Gives whether the page took the event for itself. */
function deliver(chat, type, { text, files = [] }) {
  const encoded = files.map(({ name, buffer }) => [name, [...buffer]]);
  return chat.box.evaluate(
    (box, [type, text, files]) => {
      const data = new DataTransfer();
      if (text) data.setData('text/plain', text);
      for (const [name, bytes] of files) data.items.add(new File([new Uint8Array(bytes)], name));
      const init = { bubbles: true, cancelable: true, clipboardData: data, dataTransfer: data };
      return !box.dispatchEvent(new (type === 'paste' ? ClipboardEvent : DragEvent)(type, init));
    },
    [type, text, encoded],
  );
}

async function send(chat, message) {
  await chat.box.fill(message);
  await chat.button('Send').click();
  const call = await chat.provider.call();
  call.text('Seen.').finish();
  await chat.is('complete');
  await expect(uploads(chat)).toHaveCount(0);
  return call.body.messages.at(-1).content;
}

test('an image is pasted, previewed and sent with no text', async ({ chat, context, page }) => {
  expect(await deliver(chat, 'paste', { files: [(await samples(context)).image] })).toBe(true);
  await expect(uploads(chat).getByRole('img', { name: 'river.png' })).toBeVisible();
  expect((await send(chat, ''))[0].image_url.url).toMatch(/^data:image\/png;base64,/);
  await chat.reload();
  const shown = page.locator('[data-role=user] img');
  await expect.poll(() => shown.evaluate((image) => image.naturalWidth)).toBe(400);
  await expect(uploads(chat)).toHaveCount(0);
});

test('a PDF goes whole to a model that takes it, and as text to another', async ({ chat, context }) => {
  const { pdf } = await samples(context);
  await pick(chat, pdf);
  expect((await send(chat, 'Sum it up'))[0].file.file_data).toContain(pdf.buffer.toString('base64'));
  await chat.pick('blind');
  const call = await chat.ask('And you?');
  expect(call.body.messages[0].content).toMatch(/River report\n+The first flood, in Köln\.\n<\/file>/);
});

test('dropped files stay in their chat’s draft through a reload, and can be removed', async ({ chat, page }) => {
  await chat.exchange('First', 'Answer');
  await deliver(chat, 'drop', { files: [file('main.rs', 'fn main() {}\r\n'), file('extra.md', 'Not this')] });
  await expect(uploads(chat).getByRole('link')).toHaveCount(2);
  await page.getByRole('link', { name: 'New chat' }).click();
  await expect(uploads(chat)).toHaveCount(0);
  await page.goBack();
  await chat.reload();
  await chat.button('Remove extra.md').click();
  expect(await send(chat, 'Review')).toBe('<file name="main.rs">\nfn main() {}\n</file>\n\nReview');
});

test('a long paste becomes a file, and can be put back', async ({ chat }) => {
  const text = 'A line of a log.\n'.repeat(700);
  expect(await deliver(chat, 'paste', { text: 'short' })).toBe(false);
  await deliver(chat, 'paste', { text });
  await chat.button('Put in the text box').click();
  await expect(chat.box).toHaveValue(text);
  await expect(uploads(chat)).toHaveCount(0);
  await deliver(chat, 'paste', { text });
  expect(await send(chat, 'Why?')).toContain(`${text}</file>`);
});

test('nothing is sent while a file is on its way, and a lost upload says so', async ({
  chat,
  page,
  provider,
  allowErrors,
}) => {
  allowErrors(/Failed to load resource/);
  const { promise: held, resolve } = Promise.withResolvers();
  await page.route('**/api/files?*', resolve);
  await pick(chat, file('slow.txt', 'words'));
  await expect(page.getByRole('progressbar')).toBeVisible();
  await chat.send('Too soon');
  await (await held).abort();
  await expect(uploads(chat)).toContainText('cannot be reached');
  await expect(chat.box).toHaveValue('Too soon');
  expect(provider.calls).toHaveLength(0);
});

test('a file that cannot be used says why before anything is sent', async ({ chat, context, allowErrors }) => {
  allowErrors(/status of 415/);
  const { image, scan } = await samples(context);
  await chat.pick('blind');
  await chat.box.fill('Read these');
  await pick(chat, image, scan, file('a.docx', 'PK\x03\x04\0'), file('big.log', Buffer.alloc(25_000_001, 'x')));
  const causes = [/cannot see images/, /only scanned pages/, /of a kind that cannot/, /over 25 MB/];
  await expect(uploads(chat)).toHaveText(causes);
  await chat.button('Remove a.docx').click();
  await chat.button('Remove big.log').click();
  await expect(chat.button('Send')).toBeDisabled();
  await chat.pick('sighted');
  expect((await send(chat, 'Read these')).map(({ type }) => type)).toEqual(['image_url', 'file', 'text']);
});

test('an SVG or a page that is attached never runs', async ({ chat, context, page }) => {
  const svg = '<svg xmlns="http://www.w3.org/2000/svg" onload="window.hit=1;localStorage.hit=1"/>';
  await pick(chat, file('<img src=x onerror=hit=1>.svg', svg), file('a.html', `<!doctype html>${svg}`));
  await send(chat, 'Look');
  for (const link of await page.locator('[data-role=user] a').all()) {
    const [opened] = await Promise.all([context.waitForEvent('page'), link.click()]);
    await expect(opened.locator('body')).toContainText(svg);
    expect(await opened.evaluate(() => window.hit)).toBeUndefined();
  }
  expect(context.pages()).toHaveLength(3);
  expect(await page.evaluate(() => window.hit ?? localStorage.hit)).toBeUndefined();
});

for (const [look, options] of Object.entries(LOOKS)) {
  test.describe(look, () => {
    test.use(options);

    test('files fit and are accessible', async ({ chat, context, page, allowErrors }) => {
      allowErrors(/status of 415/);
      const { image, pdf } = await samples(context);
      await pick(chat, image, pdf);
      await send(chat, 'What do these say?');
      await pick(
        chat,
        image,
        file('a rather long name for one small file of notes.md', 'Notes'),
        file('plan.docx', 'PK\0'),
      );
      await expect(page.getByRole('progressbar')).toHaveCount(0);
      await inspect(page, 'files');
    });
  });
}
