// The smallest Vercel AI SDK relay. It stores nothing. Its arguments are its port and the provider's address.
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { createOpenAICompatible } from '@ai-sdk/openai-compatible';
import { streamText } from 'ai';

const [port, baseURL] = process.argv.slice(2);
const model = createOpenAICompatible({ name: 'bench', baseURL })('bench');

createServer(async (request, response) => {
  const { message } = await json(request).catch(() => ({}));
  if (!message) return response.end();
  const abort = new AbortController();
  response.on('close', () => abort.abort());
  streamText({ model, prompt: message, abortSignal: abort.signal }).pipeUIMessageStreamToResponse(response);
}).listen({ host: '127.0.0.1', port: +port, backlog: 4096 });
