// Finding and running the programs that the tests use.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { createServer } from 'node:net';
import { delimiter, join, resolve } from 'node:path';
import { setTimeout as pause } from 'node:timers/promises';

export const ROOT = resolve(import.meta.dirname, '../..');
export const TARGET = resolve(ROOT, process.env.CARGO_TARGET_DIR ?? 'target');
export const TOOLS = join(TARGET, 'test-tools');

export function findProgram(name) {
  const installed = [join(TOOLS, 'ollama/bin'), join(TOOLS, 'python/bin'), join(ROOT, 'end2end/node_modules/.bin')];
  const folders = [...process.env.PATH.split(delimiter), '/usr/sbin', ...installed];
  const found = folders.map((folder) => resolve(folder, name)).find(existsSync);
  if (!found) throw new Error(`${name} is missing. Run scripts/install-test-tools`);
  return found;
}

/** Starts a program, and keeps all that it prints. */
export function launch(path, args, options) {
  const child = spawn(path, args, { ...options, stdio: ['ignore', 'pipe', 'pipe'] });
  const closed = once(child, 'close');
  const program = {
    pid: child.pid,
    output: '',
    async end(signal = 'SIGTERM') {
      child.kill(signal);
      await closed;
    },
    async printed(pattern) {
      while (!pattern.test(program.output)) {
        if (child.exitCode !== null) throw new Error(`${path} ended:\n${program.output}`);
        await pause(10);
      }
      return program.output.match(pattern);
    },
  };
  for (const stream of [child.stdout, child.stderr]) stream.on('data', (bytes) => (program.output += bytes));
  return program;
}

export async function freePort() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address();
  await once(server.close(), 'close');
  return port;
}

export { pause };
