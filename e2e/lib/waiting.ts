import { setTimeout as sleep } from 'node:timers/promises';

export { sleep };

/** Retries `check` until it stops throwing, and returns what it returned. */
export async function eventually(check, seconds = 15) {
  const deadline = Date.now() + seconds * 1000;
  for (;;) {
    try {
      return await check();
    } catch (error) {
      if (Date.now() > deadline) throw error;
      await sleep(150);
    }
  }
}

/** Fails if `check` throws at any time within `seconds`. */
export async function consistently(check, seconds = 2.5) {
  const deadline = Date.now() + seconds * 1000;
  do {
    await check();
    await sleep(150);
  } while (Date.now() < deadline);
}
