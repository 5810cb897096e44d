// The mock provider as a process of its own, steered by the last user message (see documents.js).
// It tells its parent what became of each request that has an id. Times are Unix milliseconds.
import { startProvider } from '../end2end/support/provider.js';
import { answer, parseSpec, tokenize } from './documents.js';

function lastUserText({ messages, input, contents }) {
  const { content, parts } = (messages ?? input ?? contents).findLast(({ role }) => role === 'user');
  return typeof content === 'string' ? content : (content ?? parts).map((part) => part.text ?? '').join(' ');
}

function callTool(call, bytes) {
  call.tool(0, 'calculate', '{"expression":"1+1"');
  for (let sent = 0; sent < bytes; sent += 20) call.tool(0, undefined, ' '.repeat(20));
  call.tool(0, undefined, '}').finish('tool_calls');
}

function write(call) {
  const spec = parseSpec(lastUserText(call.body));
  if (spec.call && call.body.messages.at(-1).role === 'user') return callTool(call, spec.call);
  const [tokens, startedAt] = [tokenize(answer(spec)), Date.now()];
  const tell = (event) => spec.id && process.send({ id: spec.id, [event]: Date.now() });
  let [sent, timer] = [0];

  // It sends every token that is due, so a late timer does not slow the stream down.
  function pump() {
    const due = spec.rate ? 1 + Math.floor(((Date.now() - startedAt) * spec.rate) / 1000) : Infinity;
    while (sent < Math.min(due, tokens.length)) {
      if (sent === spec.cut) return call.response.end();
      if (call.text(tokens[sent++]).response.writableNeedDrain) return call.response.once('drain', pump);
    }
    if (sent < tokens.length) {
      timer = setTimeout(pump, Math.max(1, startedAt + Math.ceil((sent * 1000) / spec.rate) - Date.now()));
      return;
    }
    tell('lastTokenAt');
    call.finish();
  }

  call.response.on('close', () => {
    clearTimeout(timer);
    if (sent < tokens.length) tell('closedEarlyAt');
  });
  tell('firstTokenAt');
  if (!call.protocol) call.delta({ role: 'assistant', content: '' });
  pump();
}

const { origin } = await startProvider([{ id: 'bench', object: 'model', owned_by: 'bench' }], write);
process.send({ origin });
process.on('disconnect', () => process.exit());
