// The built-in model beside llama.cpp on one GGUF file, in turns. Needs Linux, a release build, and llama-server on PATH.
// Usage: node bench/builtin.js MODEL.gguf [TOKENS]. FLASH=on turns llama.cpp's flash attention on.
import { readFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { resolve } from 'node:path';
import { findProgram, freePort, launch, pause } from '../end2end/support/programs.js';
import { startProvider } from '../end2end/support/provider.js';
import { Server } from '../end2end/support/server.js';

const [file, tokens] = [resolve(process.argv[2]), Number(process.argv[3] ?? 128)];
const PROMPTS = [
  'Write a long story about a river.',
  'Explain in detail how a computer works.',
  'Write a Python function that sorts a list, and explain it.',
  'List twenty countries with their capitals.',
  'Tell me everything about the year 1969, in 500 words.',
];
const longPrompt = (seed) =>
  `${seed}. ${'The brook runs past the old mill and on to the sea. '.repeat(80)}${PROMPTS[0]}`;

async function* events(response) {
  let rest = '';
  for await (const text of response.body.pipeThrough(new TextDecoderStream())) {
    const lines = (rest + text).split('\n');
    rest = lines.pop();
    for (const line of lines) if (line.startsWith('data: {')) yield JSON.parse(line.slice(6));
  }
}

/** Both are timed at the client, from the first text to the end. */
async function timed(request, textOf, usageOf) {
  const run = { text: '', times: [], sent: performance.now() };
  for await (const event of events(await request)) {
    run.start ??= event;
    run.usage = usageOf(event) ?? run.usage;
    if (!textOf(event)) continue;
    run.text += textOf(event);
    run.times.push(performance.now());
  }
  const [input, cached, output] = run.usage;
  const writes = (output - 1) / ((performance.now() - run.times[0]) / 1000);
  return { ...run, input, cached, writes, reads: (input - cached) / ((run.times[0] - run.sent) / 1000) };
}

const options = { temperature: 0, max_tokens: tokens };
const ours = (message, more) =>
  timed(
    server.api('/chat/stream', { message, connection: 'builtin', options, ...more }),
    (event) => event.text,
    ({ usage }) => usage && [usage.input_tokens, usage.cache_read_tokens ?? 0, usage.output_tokens],
  );
const theirs = (content) =>
  timed(
    fetch(`http://127.0.0.1:${port}/v1/chat/completions`, {
      method: 'POST',
      body: JSON.stringify({ messages: [{ role: 'user', content }], stream: true, ...options }),
    }),
    (event) => event.choices[0]?.delta.content,
    ({ timings }) => timings && [timings.prompt_n + timings.cache_n, timings.cache_n, timings.predicted_n],
  );

const quantile = (values, share) => values.toSorted((a, b) => a - b)[Math.floor((values.length - 1) * share)];
const status = (name) => readFileSync(`/proc/${server.program.pid}/${name}`, 'utf8');
const memory = () => `${Math.round(status('status').match(/VmRSS:\s+(\d+)/)[1] / 1024)} MiB`;
const cpuMs = () => (Number(status('stat').split(' ')[13]) + Number(status('stat').split(' ')[14])) * 10;

async function compare(title, prompts) {
  const pairs = [];
  for (const prompt of prompts) pairs.push([await ours(prompt), await theirs(prompt)]);
  console.log(title);
  for (const field of ['writes', 'reads']) {
    const [a, b] = [0, 1].map((side) =>
      quantile(
        pairs.map((pair) => pair[side][field]),
        0.5,
      ),
    );
    console.log(`  ${field} ${a.toFixed(0)} tokens/s, llama.cpp ${b.toFixed(0)}: ${(a / b).toFixed(2)}x`);
  }
  const shared = ([a, b]) =>
    `${[...`${a.text}\0`].findIndex((sign, index) => sign !== [...b.text][index])}/${[...a.text].length}`;
  console.log(`  characters in common: ${pairs.map(shared).join(', ')}`);
  console.log(`  prompt tokens: ${pairs.map(([a, b]) => `${a.input}=${b.input}`).join(', ')}`);
}

/** The gaps in a stream that a provider writes to every 50 ms. */
async function otherStream() {
  const run = ours('Hello', { connection: 'openai' });
  (await (await provider.call()).paced(Array(100).fill('word '))).finish();
  const { times } = await run;
  const gaps = times.slice(1).map((time, index) => time - times[index]);
  return `median ${quantile(gaps, 0.5).toFixed(0)} ms, longest ${quantile(gaps, 1).toFixed(0)} ms`;
}

async function stopWhileReading() {
  const stream = events(
    await server.api('/chat/stream', { message: longPrompt('Stop').repeat(5), connection: 'builtin' }),
  );
  const { message_id } = (await stream.next()).value;
  console.log(`Another stream's gaps while it works: ${await otherStream()}`);
  const before = cpuMs();
  await server.api(`/messages/${message_id}/stop`, {});
  await pause(1000);
  console.log(`CPU used in the second after Stop: ${cpuMs() - before} ms`);
}

const [port, provider] = [await freePort(), await startProvider([{ id: 'paced' }])];
const flags = [
  '-m',
  file,
  '--port',
  port,
  '-t',
  availableParallelism(),
  '-c',
  4096,
  '-np',
  1,
  '-fa',
  process.env.FLASH ?? 'off',
].map(String);
const llama = launch(findProgram('llama-server'), flags);
const server = new Server({
  BROOKLET_BUILTIN: file,
  BROOKLET_BUILTIN_IDLE: '30s',
  OPENAI_BASE_URL: `${provider.origin}/v1`,
});
try {
  await server.start();
  await Promise.all([server.program.printed(/is ready/), llama.printed(/listening on/)]);
  await pause(500);
  console.log(`Memory before the first answer: ${memory()}`);
  const [first] = [await ours('Hello'), await theirs('Hello')];
  console.log(`First text, with loading: ${(first.times[0] - first.sent).toFixed(0)} ms. Memory: ${memory()}`);
  const second = await ours('And then?', { conversation_id: first.start.conversation_id });
  console.log(`A second turn reads ${second.input - second.cached} of its ${second.input} tokens`);
  await compare('Short prompts', PROMPTS);
  await compare('Long prompts', [1, 2, 3].map(longPrompt));
  console.log(`Another stream's gaps while it rests: ${await otherStream()}`);
  await stopWhileReading();
  server.program.output = '';
  await server.program.printed(/unloaded/);
  console.log(`Memory once unloaded: ${memory()}`);
} finally {
  await Promise.all([server.remove(), llama.end()]);
  provider.close();
}
