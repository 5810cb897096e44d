// Each feature through the API or the command.
import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { BINARY } from '../end2end/support/server.js';
import { answered, newFile, PASSWORD, png, post, timeCases, withChats } from './cases.js';
import { importFile, writeExport } from './exports.js';

const command = ({ server }, ...args) => promisify(execFile)(BINARY, args, { env: server.env });

const protocol = (connection) => (brooklet, tokens) => () =>
  answered(brooklet, { doc: 'mixed', tokens }, { connection, model: 'bench' });

const page = (doc) => async (brooklet, tokens) => {
  const { start } = await answered(brooklet, { doc, tokens });
  return () => brooklet.ask(`/c/${start.conversation_id}`);
};

const upload = (make) => (brooklet, size) => {
  const bytes = make(size);
  return () => brooklet.ask('/api/files', post(bytes));
};

const importing = (run) => async (brooklet, chats) => {
  const path = newFile(brooklet);
  await writeExport(path, chats);
  // A second import of the file would find all there.
  return Object.assign(() => run(brooklet, path), { isOnce: true });
};

const stored = (run) => async (brooklet, chats) => {
  await withChats(brooklet, chats);
  return () => run(brooklet);
};

const CASES = [
  ['Chat Completions: tokens, as fast as they come', 8000, protocol('openai')],
  ['Responses: tokens', 8000, protocol('azure')],
  ['Anthropic: tokens', 8000, protocol('anthropic')],
  ['Gemini: tokens', 8000, protocol('gemini')],
  ...[100_000, 400_000].map((bytes) => [
    'A tool call: bytes of arguments',
    bytes,
    (brooklet, call) => () => answered(brooklet, { doc: 'prose', tokens: 10, call }, { tools: ['calculate'] }),
  ]),
  ...[50, 500].map((turns) => [
    'A further turn: turns before it',
    turns,
    async (brooklet, turns) => {
      const conversation_id = await withChats(brooklet, 1, 2 * turns);
      return () => answered(brooklet, { doc: 'prose', tokens: 10 }, { conversation_id });
    },
  ]),
  [
    'The page of a long chat: turns',
    500,
    async (brooklet, turns) => {
      const id = await withChats(brooklet, 1, 2 * turns);
      return () => brooklet.ask(`/c/${id}`);
    },
  ],
  ...['mixed', 'code', 'table', 'math', 'nested'].map((doc) => [
    `The page of a ${doc} answer: tokens`,
    8000,
    page(doc),
  ]),
  ['Attaching text: bytes', 300_000, upload((bytes) => Buffer.alloc(bytes, 'some text\n'))],
  ['Attaching an image: pixels', 2_400_000, upload(png)],
  ['Import, by the API: chats', 30, importing(importFile)],
  ['Import, by the command: chats', 30, importing((brooklet, path) => command(brooklet, 'import', path))],
  ['Export, by the API: chats', 30, stored((brooklet) => brooklet.ask('/api/export'))],
  ['Export, by the command: chats', 30, stored((brooklet) => command(brooklet, 'export', newFile(brooklet)))],
  ['Backup: chats', 30, stored((brooklet) => command(brooklet, 'backup', newFile(brooklet)))],
  [
    'Signing in by password: people at once',
    1,
    async (brooklet, people) => {
      await brooklet.ask('/api/account/password', post({ password: PASSWORD }, 'PUT'));
      const signIn = () => brooklet.ask('/api/sign-in', post({ name: 'owner', password: PASSWORD }));
      return () => Promise.all(Array.from({ length: people }, signIn));
    },
  ],
];

export const features = (upstream, { runs }) =>
  timeCases('Features, by the API and the command', CASES, upstream, runs);
