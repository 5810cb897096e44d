// A real nginx in front of a server.
import { execFileSync } from 'node:child_process';
import { chmodSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { findProgram, freePort, launch, ROOT } from './programs.js';

/** Only `proxy_pass`, and what the test adds. */
export const bareSite = (directives) => (port, server) =>
  `server { listen 127.0.0.1:${port}; location / { proxy_pass ${server.url}; ${directives} } }`;

/** The file that users get, with only its ports and certificate filled in. */
export function shippedSite(port, server, folder) {
  const request = 'req -x509 -newkey rsa:2048 -nodes -subj /CN=chat.test -keyout privkey.pem -out fullchain.pem';
  execFileSync('openssl', request.split(' '), { cwd: folder, stdio: 'ignore' });
  return readFileSync(join(ROOT, 'deploy/nginx.conf'), 'utf8')
    .replace('listen 443', `listen 127.0.0.1:${port}`)
    .replaceAll('http://127.0.0.1:3000', server.url)
    .replaceAll('/etc/ssl/chat.example.com', folder);
}

export async function startNginx(site, server) {
  const [folder, port] = [mkdtempSync(join(tmpdir(), 'nginx-')), await freePort()];
  // Under root, workers run as another user.
  chmodSync(folder, 0o755);
  const paths = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'].map((name) => `${name}_temp_path tmp;`).join(' ');
  const http = `http { access_log off; ${paths}\n${site(port, server, folder)} }`;
  writeFileSync(join(folder, 'nginx.conf'), `daemon off; pid pid; error_log stderr notice; events {} ${http}`);
  const program = launch(findProgram('nginx'), ['-p', folder, '-c', 'nginx.conf', '-e', 'stderr']);
  await program.printed(/start worker process \d/);
  return {
    port,
    async end() {
      await program.end();
      rmSync(folder, { recursive: true });
    },
  };
}
