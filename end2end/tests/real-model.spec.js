import { execFile } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { test as base, expect } from '../support/fixtures.js';
import { findProgram, freePort, launch, TOOLS } from '../support/programs.js';
import { askThenStop, patiently } from '../support/real-chat.js';

const test = base.extend({
  // biome-ignore lint/correctness/noEmptyPattern: Playwright reads a fixture's needs from this pattern.
  ollama: async ({}, use) => {
    const [path, home, port] = [findProgram('ollama'), mkdtempSync(join(tmpdir(), 'ollama-')), await freePort()];
    const env = { PATH: process.env.PATH, HOME: home, OLLAMA_HOST: `127.0.0.1:${port}`, OLLAMA_NO_CLOUD: '1' };
    const ollama = launch(path, ['serve'], { env });
    try {
      await ollama.printed(/Listening on/);
      writeFileSync(join(home, 'Modelfile'), `FROM ${join(TOOLS, 'smollm2')}\nPARAMETER num_thread 1\n`);
      await promisify(execFile)(path, ['create', 'smollm2'], { env, cwd: home });
      await use({ ...ollama, url: `http://127.0.0.1:${port}/v1` });
    } finally {
      await ollama.end();
      rmSync(home, { recursive: true });
    }
  },
  settings: ({ ollama }, use) => use({ OPENAI_BASE_URL: '', OLLAMA_BASE_URL: ollama.url }),
});
test.setTimeout(300_000);

test('a real model answers, is stopped in mid-answer, and keeps to a schema', async ({ chat, server, ollama }) => {
  // Ollama says that this model takes no tools.
  await expect(chat.button('Calculator')).toBeHidden();
  await askThenStop(chat);
  // Ollama logs a request once it has ended.
  await ollama.printed(/(POST +"\/v1\/chat\/completions".*){2}/s);
  const shown = await chat.text.textContent();
  await chat.reload();
  await expect(chat.text).toHaveText(shown);
  const [, first, , second] = await server.messages();
  expect([first.done.usage.estimated, second.done.usage.estimated]).toEqual([false, true]);

  // Left to itself, a model this small does not write such JSON.
  const properties = { city: { type: 'string', maxLength: 30 }, size: { enum: ['S', 'M', 'L'] } };
  await chat.page.getByRole('link', { name: 'New chat' }).click();
  await expect(chat.answers).toHaveCount(0);
  await chat.setSchema(
    JSON.stringify({ type: 'object', properties, required: ['city', 'size'], additionalProperties: false }),
  );
  await chat.send('What is the capital of France?');
  await patiently(chat.answer).toContainText('Fits the schema');
  expect((await server.messages())[1].structured).toEqual({
    city: expect.any(String),
    size: expect.stringMatching(/^[SML]$/),
  });
});
