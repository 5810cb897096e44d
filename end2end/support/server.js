// The Brooklet binary, alone in an empty folder.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { launch, ROOT, TARGET } from './programs.js';

/** `cargo leptos end-to-end` builds a debug binary, which reads the page's files from the project. */
export const IS_PACKED = process.env.npm_lifecycle_event !== 'test:leptos';

export const BINARY = process.env.BINARY ?? join(TARGET, IS_PACKED ? 'release' : 'debug', 'brooklet');

export class Server {
  folder = mkdtempSync(join(tmpdir(), 'brooklet-'));

  constructor(settings) {
    const usual = { BROOKLET_ADDR: '127.0.0.1:0', BROOKLET_DATA_DIR: this.folder, BROOKLET_TOKEN: 'token' };
    this.env = { ...usual, ...settings };
  }

  /** A restart keeps the address and the data. */
  async start() {
    this.program = launch(BINARY, [], { env: this.env, cwd: IS_PACKED ? this.folder : ROOT });
    const [, address, signInPath] = await this.program.printed(/listening on (\S+),[^#]*(\/sign-in#\w+)\n/);
    this.env.BROOKLET_ADDR = address;
    Object.assign(this, { url: `http://${address}`, port: address.split(':')[1], signInPath });
  }

  async remove() {
    await this.program.end('SIGKILL');
    rmSync(this.folder, { recursive: true });
  }

  api(path, body, method = 'POST') {
    const init = body && { method, body: JSON.stringify(body) };
    return fetch(`${this.url}/api${path}`, { ...init, headers: { authorization: 'Bearer token' } });
  }

  /** The messages of the newest chat. */
  async messages() {
    const { conversations } = await (await this.api('/conversations')).json();
    return (await (await this.api(`/conversations/${conversations[0].id}`)).json()).messages;
  }
}
