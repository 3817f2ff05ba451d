import { useEffect, useState } from 'react';
import { useSearchParams } from 'wouter';
import { request, sleep } from './feed.ts';

export interface Answer<T> {
  readonly value?: T;
  readonly problem?: string;
}

const PAUSE_MS = 750;
/** A slow answer is followed by a pause this many times as long, so that an open page never keeps a server busy. */
const PAUSE_FACTOR = 2;

/**
 * Asks the server, and keeps asking while the page is in view. An answer may rest on any object, on Events and on the
 * time, so no list of triggers would be complete.
 */
export function useAnswer<T>(path: string | undefined, pauseMs = PAUSE_MS): Answer<T> {
  const [answer, setAnswer] = useState<Answer<T> & { path?: string }>({});
  useEffect(() => {
    if (path === undefined) return undefined;
    const leaving = new AbortController();
    let etag: string | null = null;
    const ask = async (): Promise<void> => {
      const response = await request(path, leaving.signal, etag);
      if (response.status === 304) return;
      const fresh = response.ok ? { value: (await response.json()) as T } : { problem: await response.text() };
      etag = response.headers.get('etag');
      setAnswer({ ...fresh, path });
    };
    async function follow(): Promise<void> {
      for (let isFirst = true; !leaving.signal.aborted; isFirst = false) {
        const start = performance.now();
        // The feed reports a lost connection.
        if (isFirst || !document.hidden) await ask().catch(() => {});
        // The first answer may have waited for the server's lists.
        await sleep(Math.max(pauseMs, isFirst ? 0 : PAUSE_FACTOR * (performance.now() - start)));
      }
    }
    void follow();
    return () => leaving.abort();
  }, [path, pauseMs]);
  return answer.path === path ? answer : {};
}

/** A value that is kept in the URL. */
export function useParameter(name: string, absent = ''): [string, (value: string) => void] {
  const [parameters, setParameters] = useSearchParams();
  function set(value: string): void {
    const next = new URLSearchParams(location.search);
    if (value === absent) next.delete(name);
    else next.set(name, value);
    setParameters(next, { replace: true });
  }
  return [parameters.get(name) ?? absent, set];
}
