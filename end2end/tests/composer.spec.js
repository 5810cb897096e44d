import { expect, test } from '../support/fixtures.js';

test('Shift+Enter breaks the line, the box grows, and Enter sends', async ({ chat, page }) => {
  const height = async () => (await chat.box.boundingBox()).height;
  const empty = await height();
  await page.keyboard.press('Enter');
  await expect(chat.button('Send')).toBeDisabled();
  await page.keyboard.type('One');
  await page.keyboard.press('Shift+Enter');
  await page.keyboard.type('  two');
  expect(await height()).toBeGreaterThan(empty);
  await page.keyboard.press('Enter');
  expect((await chat.provider.call()).turns).toEqual(['user: One\n  two']);
  expect(await height()).toBe(empty);
});

test('Enter while a Korean syllable is composing sends the whole word, once', async ({ chat, page }) => {
  const ime = await page.context().newCDPSession(page);
  await page.keyboard.insertText('고맙습니');
  await ime.send('Input.imeSetComposition', { text: '다', selectionStart: 1, selectionEnd: 1 });
  // As on macOS: one Enter goes to the input method, the syllable is committed, and a second Enter follows.
  await ime.send('Input.dispatchKeyEvent', { type: 'rawKeyDown', key: 'Enter', windowsVirtualKeyCode: 229 });
  await expect(chat.box).toHaveValue('고맙습니다');
  await ime.send('Input.insertText', { text: '다' });
  await page.keyboard.press('Enter');
  (await chat.provider.call()).text('네').finish();
  await chat.is('complete');
  await expect(chat.questions).toHaveText(['고맙습니다']);
  await expect(chat.box).toHaveValue('');
});

test("the keys that end a Japanese composition in Safari's order neither send nor stop", async ({ chat }) => {
  const endComposition = async (key) => {
    await chat.box.dispatchEvent('compositionend', { data: '東京' });
    await chat.box.dispatchEvent('keydown', { key, isComposing: false, keyCode: 229 });
  };
  await chat.box.fill('東京');
  await endComposition('Enter');
  await expect(chat.box).toHaveValue('東京');
  await chat.box.press('Enter');
  const call = await chat.provider.call();
  await endComposition('Escape');
  call.text('はい').finish();
  await chat.is('complete');
  await expect(chat.questions).toHaveText(['東京']);
});

test('the shortcuts are listed, and work', async ({ chat, page }) => {
  await chat.exchange('Hello', 'Hi');
  await chat.button('Settings').click();
  await expect(page.getByRole('dialog').locator('kbd')).toHaveCount(7);
  await page.keyboard.press('Escape');
  await page.keyboard.press('Shift+Escape');
  await expect(chat.box).toBeFocused();
  await page.keyboard.press('Control+Shift+O');
  await expect(chat.answers).toHaveCount(0);
  await page.keyboard.press('Control+Shift+S');
  await expect(page.getByRole('navigation')).toBeHidden();
  await chat.reload();
  await expect(page.getByRole('navigation')).toBeHidden();
});

test('a double click on Send does not stop, and one on Stop does not send', async ({ chat }) => {
  await chat.box.fill('Hello');
  await chat.button('Send').dblclick({ delay: 40 });
  (await chat.provider.call()).text('Still going');
  await expect(chat.text).toHaveText('Still going');
  await chat.box.fill('Half a thought');
  await chat.button('Stop').dblclick({ delay: 40 });
  await chat.is('stopped');
  await expect(chat.box).toHaveValue('Half a thought');
});

test('the text box gets the focus when what had it is gone', async ({ chat, page }) => {
  await chat.exchange('Hello', 'Hi');
  for (const name of ['Delete from here', 'Undo', 'Delete from here', 'Dismiss']) {
    await chat.button(name).press('Enter');
    await expect(chat.button(name)).toHaveCount(0);
    await expect(chat.box, name).toBeFocused();
  }
  await chat.button('Settings').press('Enter');
  await chat.button('Personal instructions').press('Enter');
  await page.locator('#sheet textarea').press('Escape');
  await expect(chat.box).toBeFocused();
  await chat.button('Archived').press('Enter');
  await chat.button('Close').press('Enter');
  await expect(chat.button('Archived')).toBeFocused();
});

test('a suggestion goes before what has been typed', async ({ chat }) => {
  await chat.box.fill('My letter');
  await chat.button('Improve a draft').click();
  await expect(chat.box).toHaveValue('Make this clearer and shorter: My letter');
});
