// Bare chat pages on our contract: the floor, and a Markdown renderer. They get one event for each token.
import { once } from 'node:events';
import { readFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import { basename, join } from 'node:path';
import { json } from 'node:stream/consumers';
import { send } from './streams.js';
import { OUR_PAGE } from './subjects.js';

const page = (script, style) => `<!doctype html><meta charset="utf-8">
${style ? `<link rel="stylesheet" href="/${style}">` : ''}
<main style="height: 85vh; max-width: 48rem; overflow: auto"></main>
<textarea aria-label="Message"></textarea> <button disabled>Send</button> <button>Stop</button>
<script type="module" src="/${script}"></script>`;

/** `script` and `style` are files in `folder`. */
export async function startBarePage(upstream, folder, script, style) {
  async function relay(request, response) {
    const abort = new AbortController();
    response.on('close', () => abort.abort()).writeHead(200, { 'content-type': 'text/event-stream' });
    const onText = (text) => response.write(`event: delta\ndata: ${JSON.stringify({ text })}\n\n`);
    await send(upstream, (await json(request)).message, { signal: abort.signal, onText });
    response.end('event: done\ndata: {}\n\n');
  }
  async function route(request, response) {
    if (request.method === 'POST') return relay(request, response);
    if (request.url === '/') return response.setHeader('content-type', 'text/html').end(page(script, style));
    const file = await readFile(join(folder, basename(request.url)));
    response.setHeader('content-type', request.url.endsWith('.css') ? 'text/css' : 'text/javascript').end(file);
  }
  const server = createServer((request, response) =>
    route(request, response).catch(() => response.writeHead(404).end()),
  );
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const url = `http://127.0.0.1:${server.address().port}`;
  return { url, driver: OUR_PAGE, isBare: true, end: () => server.close().closeAllConnections() };
}

export const startFloorPage = (upstream) =>
  startBarePage(upstream, join(import.meta.dirname, 'peers/pages'), 'floor.js');
