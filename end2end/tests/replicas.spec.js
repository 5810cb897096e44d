// Two replicas behind the shipped nginx config, which sends each request to the next in turn.
import { writeFileSync } from 'node:fs';
import { POSTGRES, startDatabases } from '../support/databases.js';
import { test as base, expect, words } from '../support/fixtures.js';
import { shippedSite, startNginx } from '../support/nginx.js';
import { findProgram, pause } from '../support/programs.js';
import { Server } from '../support/server.js';

const test = base.extend({
  settings: async ({ provider: _ }, use, info) => {
    const databases = await startDatabases();
    const servers = info.outputPath('mcp.json');
    writeFileSync(
      servers,
      JSON.stringify({ mcpServers: { everything: { command: findProgram('mcp-server-everything') } } }),
    );
    await use({ ...databases.settings, BROOKLET_MCP_CONFIG: servers, PATH: process.env.PATH });
    await databases.end();
  },

  replicas: async ({ server, provider, settings }, use) => {
    const second = new Server({ OPENAI_BASE_URL: `${provider.origin}/v1`, ...settings });
    await second.start();
    await use([server, second]);
    await second.remove();
    expect(second.program.output).not.toMatch(/panicked|ERROR/);
  },

  url: async ({ replicas, context }, use) => {
    // Without TLS, which Node's fetch would have to be taught to trust.
    const nginx = await startNginx((...given) => shippedSite(...given).replace(' ssl http2', ''), replicas);
    await use(`http://127.0.0.1:${nginx.port}`);
    await Promise.all(context.pages().map((page) => page.close()));
    await nginx.end();
  },
});
test.skip(!POSTGRES, 'it needs PostgreSQL. Run it under scripts/with-postgres');

/** Reads an answer to its `done`, as a script should: it resumes whenever its connection ends. */
async function follow(url, message) {
  const headers = { authorization: 'Bearer token' };
  const answer = { text: '', connections: 0 };
  let request = [
    '/api/chat/stream',
    { method: 'POST', headers, body: JSON.stringify({ message, request_id: message }) },
  ];
  while (!answer.done) {
    const response = await fetch(url + request[0], request[1]);
    expect(response.status, message).toBe(200);
    answer.connections++;
    let rest = '';
    try {
      for await (const text of response.body.pipeThrough(new TextDecoderStream())) {
        const frames = (rest + text).split('\n\n');
        rest = frames.pop();
        for (const [, id, name, data] of frames.map(
          (frame) => frame.match(/^id: (.*)\nevent: (.*)\ndata: (.*)$/) ?? [],
        )) {
          if (name === 'delta') answer.text += JSON.parse(data).text;
          else if (name) answer[name] = JSON.parse(data);
          if (id)
            request = [
              `/api/messages/${answer.start.message_id}/stream`,
              { headers: { ...headers, 'last-event-id': id } },
            ];
        }
        // So that half of the viewers are on another replica than their answer.
        if (answer.start && answer.connections === 1) break;
      }
    } catch {}
  }
  return answer;
}

test('resume, Stop, approval and live updates cross', async ({ url, replicas, newTab, provider }) => {
  const [chat, other] = [await newTab(url + replicas[0].signInPath), await newTab(url)];
  await expect(chat.button('Temporary chat')).toBeHidden();
  for (const [turn, replica] of [...replicas, ...replicas].entries()) {
    await expect.poll(async () => (await (await replica.api('/mcp')).json())[0].state).toBe('ready');
    await replica.api('/pages/p/send', { message: `Turn ${turn}`, tools: ['everything__echo'] });
    (await provider.call()).text('One ').tool(0, 'everything__echo', '{"message":"crossed"}').finish('tool_calls');
    for (const tab of [chat, other]) await tab.page.getByRole('link', { name: `Turn ${turn}` }).click();
    await chat.button('Allow once').click();
    const call = await provider.call();
    expect(call.turns.at(-1)).toContain('crossed');
    for (const word of words(1, 2)) {
      await chat.reload();
      call.text(word);
      for (const tab of [chat, other]) await expect(tab.text).toContainText(word);
    }
    await other.button('Stop').click();
    await call.closed();
    await chat.is('stopped');
    await expect(chat.text).toHaveText('w1 w2');
  }
});

test('a rolling restart under load loses no text', async ({ url, replicas, provider }) => {
  const pieces = words(1, 60);
  const answers = [];
  let isRolling = true;
  const chatter = async (name) => {
    for (let turn = 0; isRolling; turn++) {
      const following = follow(url, `${name} ${turn}`);
      (await (await provider.call()).paced(pieces, 20 + Math.random() * 40)).finish();
      answers.push(following);
    }
  };
  const load = Promise.all(words(1, 30).map(chatter));
  for (const replica of replicas) {
    await pause(2000);
    await replica.program.end();
    await replica.start();
  }
  isRolling = false;
  await load;

  const ended = await Promise.all(answers);
  console.log(
    `${ended.length} answers, of which ${ended.filter(({ connections }) => connections > 2).length} lost a connection`,
  );
  expect(provider.calls).toHaveLength(ended.length);
  for (const { text, done, start } of ended) {
    const { messages } = await (await replicas[0].api(`/conversations/${start.conversation_id}`)).json();
    expect([done.status, text, messages[1].text]).toEqual(['complete', pieces.join(''), pieces.join('')]);
  }
});

test('after kill -9, viewers get `interrupted` within 20 s', async ({
  url,
  replicas,
  newTab,
  provider,
  allowErrors,
}) => {
  allowErrors(/ERR_INCOMPLETE_CHUNKED_ENCODING/);
  const { summary } = await (await replicas[1].api('/pages/p/send', { message: 'Hello' })).json();
  (await provider.call()).text('Saved');
  const chat = await newTab(url + replicas[0].signInPath);
  await expect((await chat.open(`${url}/c/${summary.id}`)).text).toHaveText('Saved');
  await pause(1500);

  const killed = Date.now();
  await replicas[1].program.end('SIGKILL');
  await expect(chat.answer).toHaveAttribute('data-status', 'interrupted', { timeout: 20_000 });
  console.log(`interrupted after ${Date.now() - killed} ms`);
  expect((await chat.ask('go on')).turns).toEqual(['user: Hello', 'assistant: Saved', 'user: go on']);
});
