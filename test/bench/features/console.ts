import { executablePath, launchChromium } from '../../support/chromium.ts';

/** The console in a signed-in tab, or nothing where there is no Chromium. */
export async function openConsole({ url, token }: { url: string; token: string }) {
  if (!executablePath) {
    console.error('The console is not timed: that needs chromium (apt-get install chromium).');
    return undefined;
  }
  const browser = await launchChromium();
  const localStorage = [{ name: 'hookwell.token', value: token }];
  const page = await browser.newPage({
    storageState: { cookies: [], origins: [{ origin: url, localStorage }] },
  });
  return {
    /** Loads a page afresh until `selector` is there. */
    async load(address: string, selector: string) {
      await page.goto(url + address, { waitUntil: 'commit' });
      // A locator looks at ever longer intervals; this looks at every frame.
      await page.waitForFunction((wanted) => document.querySelector(wanted) !== null, selector);
      // A page that stayed open would poll while other things are timed.
      await page.goto('about:blank');
    },
    close: () => browser.close(),
  };
}
