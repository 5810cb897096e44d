// Records docs/demo.gif from the release binary, with a sample answer from the mock provider. It needs ffmpeg.
import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { chromium, launchOptions } from './support/browser.js';
import { Chat } from './support/chat.js';
import { findProgram, pause, ROOT } from './support/programs.js';
import { startProvider } from './support/provider.js';
import { Server } from './support/server.js';

const SCALE = 1.5;
const CAPTION_HEIGHT = 44 * SCALE;
const EARLIER = ['A weekend by the Han river', 'Lifetimes in async Rust', 'Sourdough that will not rise'];
const QUESTION = 'Why does my stream arrive all at once?';
const ANSWER = `A proxy is **holding small writes** until its buffer of $B$ bytes is full. At $n$ tokens a second, \
the first word waits for $t = \\frac{B}{4n}$ seconds.

\`\`\`python
def wait(buffer=4096, rate=50):
    return buffer / (4 * rate)  # A token is about four bytes
\`\`\`

| Proxy | First word |
|---|--:|
| Buffering | 20 s |
| With \`X-Accel-Buffering: no\` | 0.02 s |

Send that header with each stream, and nginx will pass every write on at once. If the words still come in lumps, \
look for a second proxy on the path, or for compression, which also waits until it has enough bytes to work with.`;

const now = () => Date.now() / 1000;

async function act(chat, say) {
  say('Every word shows as it is written');
  await chat.box.fill(QUESTION);
  await pause(700);
  await chat.box.press('Enter');
  const call = await chat.provider.call();
  call.paced(ANSWER.match(/.{1,4}/gs), 60);
  await chat.text.getByText('buffer=').waitFor();
  say('Reload or leave the page, and the answer goes on');
  await pause(600);
  // By way of a blank page, since a plain reload is too quick to see.
  const url = chat.page.url();
  await chat.page.goto('about:blank');
  await pause(550);
  await chat.open(url);
  await chat.text.getByText('Send that').waitFor();
  say('Stop really stops');
  await chat.button('Stop').click({ delay: 600 });
  await call.closed();
  await pause(1800);
}

/** The captions go under the page, each until the next. */
function encode(frames, captions, folder) {
  const list = frames.map(({ time, data }, index) => {
    writeFileSync(join(folder, `${index}.png`), data, 'base64');
    return `file ${index}.png\nduration ${Math.max(0.001, (frames[index + 1]?.time ?? now()) - time)}\n`;
  });
  writeFileSync(join(folder, 'frames'), `${list.join('')}file ${frames.length - 1}.png\n`);
  const caption = ({ time, text }, index) => {
    const [from, to] = [time, captions[index + 1]?.time ?? now()].map((at) => at - frames[0].time);
    const look = `font=Inter:fontsize=${18 * SCALE}:fontcolor=white:x=(w-tw)/2:y=h-${CAPTION_HEIGHT * 0.7}`;
    return `drawtext=text='${text}':${look}:enable='gte(t,${from})*lt(t,${to})'`;
  };
  const filters = [
    'fps=15',
    `pad=h=ih+${CAPTION_HEIGHT}:color=0x0d6e66`,
    ...captions.map(caption),
    'split[a][b];[a]palettegen[colours];[b][colours]paletteuse=dither=none',
  ];
  const args = [
    '-y',
    '-v',
    'error',
    '-f',
    'concat',
    '-i',
    'frames',
    '-vf',
    filters.join(),
    join(ROOT, 'docs/demo.gif'),
  ];
  execFileSync(findProgram('ffmpeg'), args, { cwd: folder, stdio: 'inherit' });
}

const provider = await startProvider([{ id: 'sample-model' }]);
const server = new Server({ OPENAI_BASE_URL: `${provider.origin}/v1` });
await server.start();
const args = [...launchOptions.args, `--force-device-scale-factor=${SCALE}`];
const browser = await chromium.launch({ ...launchOptions, args });
try {
  await server.api(
    '/import',
    EARLIER.map((name) => ({ uuid: name, name, chat_messages: [{ sender: 'human', text: name }] })),
  );
  const page = await browser.newPage({
    viewport: { width: 1000, height: 680 },
    deviceScaleFactor: SCALE,
    locale: 'en-US',
  });
  const chat = await new Chat(page, provider).open(server.url + server.signInPath);
  await chat.model.getByText('sample-model').waitFor();

  const [frames, captions] = [[], []];
  const session = await page.context().newCDPSession(page);
  session.on('Page.screencastFrame', ({ data, sessionId }) => {
    frames.push({ time: now(), data });
    session.send('Page.screencastFrameAck', { sessionId });
  });
  await session.send('Page.startScreencast', { format: 'png' });
  await act(chat, (text) => captions.push({ time: now(), text }));
  await session.send('Page.stopScreencast');
  encode(frames, captions, server.folder);
} finally {
  await browser.close();
  await server.remove();
  provider.close();
}
