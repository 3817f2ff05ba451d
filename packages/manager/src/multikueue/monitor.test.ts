import { ApiError, GatewayError, systemClock } from '@sluice/kube';
import { expect, onTestFinished, test, vi } from 'vitest';
import { monitored } from './monitor.ts';

const reset = new Error('socket hang up');
const status = (code) => new ApiError(code, 'Reason', `status ${code}`);

function observe(transport) {
  const failures: string[] = [];
  const observer = { onOpen() {}, onFailure: (error) => failures.push(error.message) };
  return { failures, transport: monitored(transport, systemClock, observer) };
}

test.each([
  ['a write that gets no answer', {}, reset, ['socket hang up']],
  ['a write that is refused', {}, status(403), []],
  ['a write that a gateway refuses', {}, new GatewayError(403, '', 'Sign in'), ['Sign in']],
  ['a list that a gateway calls gone', { limit: 500 }, new GatewayError(410, '', 'Gone'), ['Gone']],
  ['a write with a revoked token', {}, status(401), ['status 401']],
  ['a list of a kind that is not installed', { limit: 500 }, status(404), ['status 404']],
  ['a list that is throttled', { limit: 500 }, status(429), []],
])('%s', async (_, query, error, expected) => {
  const { transport, failures } = observe({ request: () => Promise.reject(error) });
  await expect(transport.request({ query })).rejects.toBe(error);
  expect(failures).toEqual(expected);
});

test.each([
  ['that cannot be opened', false, reset, 1, ['socket hang up']],
  ['that is cut twice', true, reset, 2, []],
  ['that is cut whenever it opens', true, reset, 3, ['its watches end as soon as they are opened']],
  ['that brings what is no event', true, new GatewayError(502, '', 'HTML'), 1, ['HTML']],
  ['that has to list again', true, status(410), 1, []],
  ['that the server ends with an error', true, status(500), 1, ['status 500']],
])('a watch %s', async (_, opens, error, times, expected) => {
  const { transport, failures } = observe({
    watch({ onOpen }) {
      if (opens) onOpen();
      return Promise.reject(error);
    },
  });
  const request = { path: '/jobs', signal: new AbortController().signal, onOpen() {} };
  for (let i = 0; i < times; i++) await expect(transport.watch(request)).rejects.toBe(error);
  expect(failures).toEqual(expected);
});

test('a watch that does not open within a minute', () => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const { transport, failures } = observe({ watch: () => new Promise(() => {}) });
  void transport.watch({ path: '/jobs' });
  vi.advanceTimersByTime(60_000);
  expect(failures).toEqual(['a watch did not open within a minute']);
});

test('an answer in JSON that is no object of the API', async () => {
  const { transport, failures } = observe({ request: async () => ({ status: 'ok' }) });
  await expect(transport.request({})).rejects.toThrow('not from the Kubernetes API');
  expect(failures).toHaveLength(1);
});
