import { defineConfig } from '@playwright/test';
import { findProgram } from './support/programs.js';

export default defineConfig({
  testDir: 'tests',
  fullyParallel: true,
  forbidOnly: !!process.env.CI,
  workers: 2,
  timeout: 90_000,
  expect: { timeout: 15_000 },
  reporter: 'list',
  use: {
    locale: 'en-US',
    screenshot: 'only-on-failure',
    launchOptions: {
      executablePath: findProgram(process.env.CHROMIUM ?? 'chromium'),
      // `chat.test` is this machine under a name that browsers do not trust as they trust localhost.
      args: ['--disable-quic', '--host-resolver-rules=MAP chat.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1'],
    },
  },
});
