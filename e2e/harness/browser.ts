import { which } from '@sluice/sandbox/toolchain';
import axe from 'axe-core';
import { chromium } from 'playwright-core';

const flags = ['--disable-gpu', '--disable-quic', '--disable-background-networking', '--disable-component-update'];

/** The Chromium on PATH, or the one that SLUICE_E2E_BROWSER names. */
export function launchBrowser() {
  const executablePath = process.env.SLUICE_E2E_BROWSER ?? which('chromium', process.env);
  if (!executablePath) throw new Error('These tests need chromium on PATH, or its path in SLUICE_E2E_BROWSER.');
  return chromium.launch({ executablePath, args: flags });
}

/** A tab with storage of its own. `errors` collects its console errors. */
export async function openTab(browser, url, options = {}) {
  const context = await browser.newContext({ viewport: { width: 1360, height: 860 }, baseURL: url, ...options });
  const page = await context.newPage();
  page.setDefaultTimeout(30_000);
  const errors = [];
  page.on('console', (message) => message.type() === 'error' && errors.push(message.text()));
  page.on('pageerror', (error) => errors.push(error.message));
  return {
    page,
    errors,
    /** Waits until the element's text matches. */
    shows: (text, within = 'main') => page.locator(within).filter({ hasText: text }).first().waitFor(),
    /** The rules of accessibility that the page breaks. */
    async violations() {
      await page.evaluate(axe.source);
      const { violations } = await page.evaluate(() => globalThis.axe.run());
      return violations.map(({ id, nodes }) => `${id}: ${nodes[0].html}`);
    },
    [Symbol.asyncDispose]: () => context.close(),
  };
}
