// The chat page, as its user knows it.
import { expect } from '@playwright/test';

export class Chat {
  constructor(page, provider) {
    this.page = page;
    this.provider = provider;
    this.box = page.locator('.composer > textarea');
    this.model = page.getByRole('button', { name: /^Model/ });
    this.questions = page.locator('[data-role=user] [data-content]');
    this.answers = page.locator('[data-role=assistant]');
    this.answer = this.answers.last();
    this.text = this.answer.locator('[data-content]').last();
    this.scroller = page.locator('.scroller');
  }

  button(name) {
    return this.page.getByRole('button', { name, exact: true });
  }

  async open(url) {
    await this.page.goto(url);
    return this.ready();
  }

  async reload() {
    await this.page.reload();
    return this.ready();
  }

  async ready() {
    await this.page.locator('html[data-hydrated] textarea').waitFor();
    return this;
  }

  async pick(model) {
    await this.model.click();
    await this.page.getByRole('option', { name: model }).click();
  }

  async setSchema(text) {
    await this.button('Chat options').click();
    await this.page.getByLabel('JSON Schema').fill(text);
    await this.page.keyboard.press('Escape');
  }

  async send(message) {
    await this.box.fill(message);
    const isTouch = await this.page.evaluate(() => matchMedia('(pointer: coarse)').matches);
    await (isTouch ? this.page.locator('.send').click() : this.box.press('Enter'));
  }

  /** Gives the provider's end of the answer. */
  async ask(message = 'Hello') {
    await this.send(message);
    const call = await this.provider.call();
    await this.is('streaming');
    return call;
  }

  async exchange(message, answer) {
    (await this.ask(message)).text(answer).finish();
    await this.is('complete');
  }

  is(status) {
    return expect(this.answer).toHaveAttribute('data-status', status);
  }

  /** Playwright keeps every page visible, so a hidden tab has to be acted. */
  setHidden(hidden) {
    return this.page.evaluate((value) => {
      Object.defineProperty(document, 'hidden', { value, configurable: true });
      document.dispatchEvent(new Event('visibilitychange', { bubbles: true }));
    }, hidden);
  }
}
