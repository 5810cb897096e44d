// The load generator.
import { setMaxListeners } from 'node:events';
import { request } from 'node:http';
import { pause } from '../end2end/support/programs.js';
import { answer, prompt } from './documents.js';
import { percentile, treeUsage } from './measure.js';

/** One stream, on a connection of its own. It never rejects: a failure shows as missing text. */
export function send({ url, relay, headers }, message, { signal, onText, fields } = {}) {
  const [result, start] = [{ text: '', firstMs: Infinity, totalMs: Infinity }, performance.now()];
  function onEvent(block) {
    const data = /^data: ?(.*)/m.exec(block)?.[1];
    if (data === undefined) return;
    const { text, ...others } = relay.read(/^event: ?(.*)/m.exec(block)?.[1], data);
    if (!text) return Object.assign(result, others, others.done && { totalMs: performance.now() - start });
    if (!result.text) result.firstMs = performance.now() - start;
    result.text += text;
    onText?.(text, result);
  }
  return new Promise((resolve) => {
    const options = {
      method: 'POST',
      agent: false,
      signal,
      headers: { 'content-type': 'application/json', ...headers },
    };
    const sending = request(url + relay.path, options, (response) => {
      Object.assign(result, { status: response.statusCode, headMs: performance.now() - start });
      let rest = '';
      response.setEncoding('utf8').on('data', (chunk) => {
        const blocks = (rest + chunk).split(/\r?\n\r?\n/);
        rest = blocks.pop();
        blocks.forEach(onEvent);
      });
    });
    sending.on('error', () => {}).on('close', () => resolve(result));
    sending.end(JSON.stringify({ ...relay.body(message), ...fields }));
  });
}

/** Starts `count` streams evenly over the ramp, and checks each one's text against the original. */
export async function wave(
  subject,
  count,
  { tokens = 250, rate = 50, rampMs = 4000, timeoutMs = 30_000, fields } = {},
) {
  const [signal, before, running] = [AbortSignal.timeout(timeoutMs), treeUsage(subject.pid), []];
  setMaxListeners(0, signal);
  let peakMiB = before.rssMiB;
  const sampler = setInterval(() => (peakMiB = Math.max(peakMiB, treeUsage(subject.pid).rssMiB)), 1000);
  const spec = (seed) => ({ doc: 'mixed', tokens, rate, seed });
  for (const start = performance.now(); running.length < count;) {
    const early = start + (rampMs * running.length) / count - performance.now();
    if (early > 0) await pause(early);
    running.push(send(subject, prompt(spec(running.length)), { signal, fields }));
  }
  const results = await Promise.all(running);
  clearInterval(sampler);
  const received = results.reduce((sum, { text }) => sum + text.length / 4, 0);
  return {
    results,
    peakMiB,
    whole: results.filter(({ done, text }, seed) => done && text === answer(spec(seed))).length,
    cpuUsPerToken: ((treeUsage(subject.pid).cpuMs - before.cpuMs) * 1000) / received,
    at: (key, p) =>
      percentile(
        results.map((result) => result[key]),
        p,
      ),
  };
}

export const warmUp = (subject) => wave(subject, 20, { tokens: 100, rampMs: 500 });
