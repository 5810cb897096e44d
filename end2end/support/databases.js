// What replicas share. `scripts/with-postgres` starts the PostgreSQL server.
import { execFileSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { findProgram, freePort, launch } from './programs.js';

export const POSTGRES = process.env.TEST_POSTGRES_URL;

/** An empty database and a Redis, with the settings that name them. */
export async function startDatabases() {
  const [database, port] = [new URL(POSTGRES), await freePort()];
  database.pathname = randomUUID();
  execFileSync('psql', ['-Xqc', `CREATE DATABASE "${database.pathname.slice(1)}"`, POSTGRES]);
  const redis = launch(findProgram('redis-server'), ['--bind', '127.0.0.1', '--port', `${port}`, '--save', '']);
  await redis.printed(/Ready to accept/);
  const settings = { BROOKLET_DATABASE_URL: database.href, BROOKLET_REDIS_URL: `redis://127.0.0.1:${port}` };
  return { settings, end: () => redis.end() };
}
