// How the tests and the benchmarks start Chromium.
import { findProgram } from './programs.js';

export { chromium } from '@playwright/test';

export const launchOptions = {
  executablePath: findProgram(process.env.CHROMIUM ?? 'chromium'),
  // `chat.test` is this machine under a name that browsers do not trust as they trust localhost.
  args: ['--disable-quic', '--host-resolver-rules=MAP chat.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1'],
};
