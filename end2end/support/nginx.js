// A real nginx in front of a server.
import { execFileSync } from 'node:child_process';
import { chmodSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { findProgram, freePort, launch, ROOT } from './programs.js';

/** Only `proxy_pass`, and what the test adds. */
export const bareSite = (directives) => (port, server) =>
  `server { listen 127.0.0.1:${port}; location / { proxy_pass ${server.url}; ${directives} } }`;

/** For `chat.test` and this machine. A client can trust `fullchain.pem` itself. */
export function makeCertificate(folder) {
  const request = 'req -x509 -newkey rsa:2048 -nodes -subj /CN=chat.test -keyout privkey.pem -out fullchain.pem';
  const extensions = '-addext subjectAltName=DNS:chat.test,IP:127.0.0.1 -addext basicConstraints=CA:FALSE';
  execFileSync('openssl', `${request} ${extensions}`.split(' '), { cwd: folder, stdio: 'ignore' });
}

/** The file that users get, with only its ports and certificate filled in. It takes one server or a list. */
export function shippedSite(port, servers, folder) {
  makeCertificate(folder);
  const lines = (line) => [servers].flat().map((server) => line.replace(':3000', `:${server.port}`));
  return readFileSync(join(ROOT, 'deploy/nginx.conf'), 'utf8')
    .replace('listen 443', `listen 127.0.0.1:${port}`)
    .replace(/server 127\.0\.0\.1:3000.*/, (line) => lines(line).join('\n'))
    .replaceAll('/etc/ssl/chat.example.com', folder);
}

export async function startNginx(site, server, connections = 8192) {
  const [folder, port] = [mkdtempSync(join(tmpdir(), 'nginx-')), await freePort()];
  // Under root, workers run as another user.
  chmodSync(folder, 0o755);
  const paths = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'].map((name) => `${name}_temp_path tmp;`).join(' ');
  const http = `http { access_log off; ${paths}\n${site(port, server, folder)} }`;
  writeFileSync(
    join(folder, 'nginx.conf'),
    `daemon off; pid pid; error_log stderr notice; events { worker_connections ${connections}; } ${http}`,
  );
  const program = launch(findProgram('nginx'), ['-p', folder, '-c', 'nginx.conf', '-e', 'stderr']);
  await program.printed(/start worker process \d/);
  return {
    port,
    pid: program.pid,
    certificate: join(folder, 'fullchain.pem'),
    async end() {
      await program.end();
      rmSync(folder, { recursive: true });
    },
  };
}
