// The mock provider of the browser tests and the benchmarks. It hands each request to its caller.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { pause } from './programs.js';

/** As long as a real chunk's, since parsing it is part of a relay's work. */
const HEAD = '"id":"chatcmpl-0","created":1800000000,"object":"chat.completion.chunk"';

/** For the protocols other than Chat Completions: the payload of a piece of text, and that of the end. */
const PROTOCOLS = {
  '/v1/responses': [
    (delta) => ({ type: 'response.output_text.delta', output_index: 0, delta }),
    { type: 'response.completed', response: {} },
  ],
  '/v1/messages': [
    (text) => ({ type: 'content_block_delta', index: 0, delta: { type: 'text_delta', text } }),
    { type: 'message_delta', delta: { stop_reason: 'end_turn' } },
  ],
  '/v1beta/models/': [
    (text) => ({ candidates: [{ content: { parts: [{ text }] } }] }),
    { candidates: [{ finishReason: 'STOP' }] },
  ],
};

/** No byte of the response is sent until the caller writes one. */
class Call {
  isClosed = false;

  constructor(body, response, protocol) {
    Object.assign(this, { body, response, protocol });
    response.setHeader('content-type', 'text/event-stream').on('close', () => (this.isClosed = true));
  }

  get turns() {
    return this.body.messages.map(({ role, content }) => `${role}: ${content}`);
  }

  delta(delta, finish_reason = null) {
    this.response.write(`data: {${HEAD},"choices":${JSON.stringify([{ index: 0, delta, finish_reason }])}}\n\n`);
    return this;
  }

  text(content) {
    if (!this.protocol) return this.delta({ content });
    this.response.write(`data: ${JSON.stringify(this.protocol[0](content))}\n\n`);
    return this;
  }

  /** Slowly enough, by default, for each piece to become a delta of its own. */
  async paced(pieces, ms = 50) {
    for (const piece of pieces) {
      this.text(piece);
      await pause(ms);
    }
    return this;
  }

  tool(index, name, args) {
    return this.delta({ tool_calls: [{ index, id: name && `call${index}`, function: { name, arguments: args } }] });
  }

  finish(reason = 'stop', more = {}) {
    if (this.protocol) return this.response.end(`data: ${JSON.stringify(this.protocol[1])}\n\n`);
    const usage = JSON.stringify({ choices: [], usage: { prompt_tokens: 12, completion_tokens: 34, ...more } });
    this.delta({}, reason).response.end(`data: ${usage}\n\ndata: [DONE]\n\n`);
  }

  refuse(status, message, headers = {}) {
    this.response.writeHead(status, { 'content-type': 'application/json', ...headers });
    this.response.end(JSON.stringify({ error: { message } }));
  }

  async closed() {
    if (!this.isClosed) await once(this.response, 'close', { signal: AbortSignal.timeout(15_000) });
  }
}

/** Without `onCall`, requests wait for `call()`. */
export async function startProvider(models, onCall) {
  const calls = [];
  const listKeys = [];
  const otherRequests = [];
  let taken = 0;
  const server = createServer({ keepAliveTimeout: 120_000 }, async (request, response) => {
    const protocol = Object.entries(PROTOCOLS).find(([path]) => request.url.startsWith(path))?.[1];
    if (request.method === 'POST' && (protocol || request.url === '/v1/chat/completions')) {
      // A client that is stopped may leave before its request is whole.
      const body = await json(request).catch(() => null);
      return body && (onCall ?? calls.push.bind(calls))(new Call(body, response, protocol));
    }
    if (request.url === '/v1/models') {
      listKeys.push(request.headers.authorization);
      if (request.headers.authorization === 'Bearer wrong') return response.writeHead(401).end();
      return response.setHeader('content-type', 'application/json').end(JSON.stringify({ data: models }));
    }
    if (request.url === '/silent/models') return;
    otherRequests.push(request);
    response.setHeader('content-type', 'image/svg+xml');
    response.end('<svg xmlns="http://www.w3.org/2000/svg" width="40" height="40" onload="parent.hit=1"/>');
  }).listen({ host: '127.0.0.1', port: 0, backlog: 4096 });
  await once(server, 'listening');
  return {
    origin: `http://127.0.0.1:${server.address().port}`,
    calls,
    listKeys,
    otherRequests,
    async call() {
      for (const end = Date.now() + 15_000; calls.length <= taken; await pause(1)) {
        if (Date.now() > end) throw new Error('the provider got no request');
      }
      return calls[taken++];
    },
    close: () => server.close().closeAllConnections(),
  };
}
