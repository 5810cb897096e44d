// A real Caddy in front of a server, with the file that users get.
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { makeCertificate } from './nginx.js';
import { findProgram, freePort, launch, ROOT } from './programs.js';

export async function startCaddy(server) {
  const [folder, port] = [mkdtempSync(join(tmpdir(), 'caddy-')), await freePort()];
  makeCertificate(folder);
  const site = readFileSync(join(ROOT, 'deploy/Caddyfile'), 'utf8')
    .replace('chat.example.com {', `https://127.0.0.1:${port} {\n bind 127.0.0.1\n tls fullchain.pem privkey.pem`)
    .replace('127.0.0.1:3000', `127.0.0.1:${server.port}`);
  // It must ask no authority for a certificate.
  writeFileSync(join(folder, 'Caddyfile'), `{\n admin off\n auto_https off\n}\n${site}`);
  const program = launch(findProgram('caddy'), ['run', '--config', 'Caddyfile'], {
    cwd: folder,
    env: { HOME: folder },
  });
  await program.printed(/serving initial configuration/);
  return {
    port,
    certificate: join(folder, 'fullchain.pem'),
    async end() {
      await program.end('SIGKILL');
      rmSync(folder, { recursive: true });
    },
  };
}
