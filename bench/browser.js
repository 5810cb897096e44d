// Drives each chat page in headless Chromium. Every check starts with an empty profile that is signed in.
import { randomUUID } from 'node:crypto';
import { chromium, launchOptions } from '../end2end/support/browser.js';
import { pause } from '../end2end/support/programs.js';
import { startFloorPage } from './bare-pages.js';
import { answer, endMarker, prompt } from './documents.js';
import { medians, printRatios } from './measure.js';
import { startBrooklet } from './subjects.js';

const SLOW_LINK = { offline: false, latency: 150, downloadThroughput: 1_600_000 / 8, uploadThroughput: 750_000 / 8 };
const PATIENCE_MS = 90_000;

/** Polls until `probe` gives something. Infinity if the time runs out. */
async function until(probe, ms = PATIENCE_MS) {
  for (const end = Date.now() + ms; Date.now() < end; await pause(5)) {
    const value = await probe();
    if (value) return value;
  }
  return Infinity;
}

export class Tab {
  static async open(browser, { url, driver }, upstream) {
    const origins = driver.localStorage ? [{ origin: url, localStorage: driver.localStorage }] : [];
    const context = await browser.newContext({
      viewport: { width: 1280, height: 800 },
      storageState: { cookies: [], origins },
    });
    await context.addCookies(driver.cookies ?? []);
    context.setDefaultTimeout(PATIENCE_MS);
    const page = await context.newPage();
    return Object.assign(new Tab(), { url, driver, upstream, context, page, cdp: await context.newCDPSession(page) });
  }

  async openChat() {
    await this.page.goto(this.url);
    await this.driver.composer(this.page).waitFor();
    // For the work that follows a start.
    await pause(2000);
  }

  /** Types a prompt, and waits until Send is enabled. */
  async compose(spec) {
    this.id = randomUUID();
    await this.driver.composer(this.page).fill(prompt({ ...spec, id: this.id }));
    await until(() => this.driver.send(this.page).isEnabled());
  }

  /** When the mock saw this happen to the last prompt. */
  when(event) {
    return until(() => this.upstream.records[this.id]?.[event], 30_000);
  }

  async send() {
    await this.driver.send(this.page).click();
    return this.when('firstTokenAt');
  }

  /** Just after the first frame that has the answer's end. It looks only from `notBefore`, to add little work. */
  async endShownAt(spec, notBefore = 0) {
    await pause(Math.max(0, notBefore - Date.now()));
    const found = await this.page.waitForFunction(
      ([selector, marker]) =>
        [...document.querySelectorAll(selector)].at(-1)?.textContent.includes(marker) &&
        new Promise((resolve) => setTimeout(() => resolve(Date.now()))),
      [this.driver.answer, endMarker(spec)],
    );
    return found.jsonValue();
  }
}

/** It is usable once Send is enabled, if a message that is sent at that moment gets its answer. */
async function coldLoad(tab, link) {
  const [{ page, cdp, driver }, spec] = [tab, { doc: 'prose', tokens: 10, rate: 0, seed: 1 }];
  let bytes = 0;
  cdp.on('Network.loadingFinished', (event) => (bytes += event.encodedDataLength));
  await cdp.send('Network.enable');
  if (link) await cdp.send('Network.emulateNetworkConditions', link);
  const start = Date.now();
  await page.goto(tab.url, { waitUntil: 'commit' });
  await until(() => driver.composer(page).isVisible());
  await tab.compose(spec);
  const [ms, kB] = [Date.now() - start, bytes / 1000];
  await tab.send();
  await tab.endShownAt(spec);
  return link ? { 'Usable at 1.6 Mbit/s, ms': ms } : { 'Usable on loopback, ms': ms, 'Download until usable, kB': kB };
}

async function longAnswer(tab, doc, scale) {
  const [{ page, cdp }, spec, duration] = [tab, { doc, tokens: 8000 * scale, rate: 200 * scale, seed: 1 }, 40_000];
  async function metricsAt(time) {
    await pause(Math.max(0, time - Date.now()));
    return Object.fromEntries(
      (await cdp.send('Performance.getMetrics')).metrics.map(({ name, value }) => [name, value]),
    );
  }
  await tab.openChat();
  await tab.compose(spec);
  await cdp.send('Performance.enable', { timeDomain: 'threadTicks' });
  await page.evaluate(() => {
    window.longTasks = 0;
    new PerformanceObserver((list) => (window.longTasks += list.getEntries().length)).observe({ type: 'longtask' });
  });
  const [atSend, firstAt] = [await metricsAt(0), await tab.send()];
  const quarters = [0, 0.25, 0.75, 1].map((part) => metricsAt(firstAt + duration * part));
  const [shownAt, q0, q1, q3, q4] = await Promise.all([tab.endShownAt(spec, firstAt + duration - 1000), ...quarters]);
  // With the final render.
  const atEnd = await metricsAt(shownAt + 1000);
  const busy = (from, to) => (to.ThreadTime - from.ThreadTime) / (to.Timestamp - from.Timestamp);
  return {
    [`${doc}: main-thread CPU, s`]: atEnd.ThreadTime - atSend.ThreadTime,
    [`${doc}: last quarter's CPU, % of the first`]: (100 * busy(q3, q4)) / busy(q0, q1),
    [`${doc}: tasks over 50 ms`]: await page.evaluate(() => window.longTasks),
    [`${doc}: lag after the last token, ms`]: shownAt - (await tab.when('lastTokenAt')),
  };
}

/** Starts a long answer, and times how soon the provider is closed after what `prepare` gives. */
async function interrupt(tab, prepare) {
  await tab.openChat();
  await tab.compose({ doc: 'prose', tokens: 3000, rate: 50, seed: 1 });
  await tab.send();
  await pause(2000);
  const [act, start] = [await prepare(), Date.now()];
  await act();
  return (await tab.when('closedEarlyAt')) - start;
}

async function stop(tab) {
  const aim = async () => {
    const { x, y, width, height } = await tab.driver.stop(tab.page).boundingBox();
    return () => tab.page.mouse.click(x + width / 2, y + height / 2);
  };
  return { 'Stop click until the provider is closed, ms': await interrupt(tab, aim) };
}

async function close(tab) {
  return { 'Tab closed until the provider is closed, ms': await interrupt(tab, () => () => tab.page.close()) };
}

async function reload(tab) {
  const [spec, letters] = [{ doc: 'prose', tokens: 400, rate: 50, seed: 1 }, (text) => text.replace(/[^a-z0-9]/gi, '')];
  const onScreen = async () => letters((await tab.page.locator(tab.driver.answer).allTextContents()).at(-1) ?? '');
  await tab.openChat();
  await tab.compose(spec);
  await tab.send();
  await pause(2000);
  await tab.page.reload();
  const isWhole = await until(async () => (await onScreen()).includes(letters(answer(spec))), 15_000);
  return { 'Goes on after a reload': isWhole === true ? 'yes' : 'no' };
}

/** Opens a stored chat of 1,000 messages, with a warm HTTP cache. */
async function history(tab, subject) {
  if (!tab.driver.storeChat) return {};
  const specs = Array.from({ length: 500 }, (_, seed) => ({ doc: 'mixed', tokens: 300, seed }));
  const turn = (spec) => [
    { role: 'user', content: prompt(spec) },
    { role: 'assistant', content: answer(spec) },
  ];
  subject.longChat ??= await tab.driver.storeChat(tab.page, specs.flatMap(turn));
  await tab.openChat();
  const start = Date.now();
  await tab.page.goto(tab.url + subject.longChat, { waitUntil: 'commit' });
  return { 'Opening 1,000 messages, ms': (await tab.endShownAt(specs.at(-1))) - start };
}

/** The quick checks are repeated, and each long one runs once. */
export async function browser(upstream, { peers, runs, shapes, scale }) {
  const [chrome, results] = [await chromium.launch(launchOptions), {}];
  for (const [name, start] of Object.entries({ Brooklet: startBrooklet, Floor: startFloorPage, ...peers?.PAGES })) {
    const subject = await start(upstream);
    const checks = [
      [coldLoad, runs],
      [stop, runs],
      ...shapes.map((doc) => [(tab) => longAnswer(tab, doc, scale), 1]),
      ...(subject.isBare
        ? []
        : [
            [(tab) => coldLoad(tab, SLOW_LINK), 1],
            [close, 1],
            [reload, 1],
            [(tab) => history(tab, subject), runs],
          ]),
    ];
    results[name] = {};
    for (const [check, times] of checks) {
      const once = async () => {
        const tab = await Tab.open(chrome, subject, upstream);
        return check(tab).finally(() => tab.context.close());
      };
      const failed = (error) => {
        console.error(`${name}: ${error.message}`);
        process.exitCode = 1;
      };
      Object.assign(results[name], await medians(times, once).catch(failed));
    }
    await subject.end();
  }
  await chrome.close();
  printRatios('In the browser', results);
  return results;
}
