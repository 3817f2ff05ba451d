import { Readable } from 'node:stream';

import { Agent, request } from 'undici';
import { expect, onTestFinished, test } from 'vitest';

import { silentLog } from '../runtime/log.ts';
import { createAuthority, issueCertificate } from './certificates.ts';
import { mostReviewBytes, serveWebhooks } from './server.ts';

const hosts = ['127.0.0.1'];
const authority = await createAuthority();
const certificate = await issueCertificate(authority, { hosts });
const review = JSON.stringify({ apiVersion: 'admission.k8s.io/v1', request: { uid: '7', object: {} } });

async function serve(handler) {
  const handlers = { '/hook': handler };
  const server = await serveWebhooks({ host: hosts[0], port: 0, certificate, handlers, log: silentLog });
  onTestFinished(() => server.close());
  async function call({ path = '/hook?timeout=10s', method = 'POST', body = review, ca = authority.cert } = {}) {
    const dispatcher = new Agent({ connect: { ca } });
    const response = await request(`https://127.0.0.1:${server.port}${path}`, { method, body, dispatcher });
    const text = await response.body.text();
    await dispatcher.destroy();
    return { status: response.statusCode, text };
  }
  return { server, call };
}

test.each([
  { name: 'an unknown path', call: { path: '/constructor' }, status: 404 },
  { name: 'another method', call: { method: 'PUT' }, status: 405 },
  { name: 'broken JSON', call: { body: '{' }, status: 400 },
  { name: 'null', call: { body: 'null' }, status: 400 },
  { name: 'another version', call: { body: review.replace('/v1', '/v1beta1') }, status: 400 },
])('$name gets a $status, and the server goes on', async ({ call: options, status }) => {
  const { call } = await serve(() => undefined);
  expect(await call(options)).toMatchObject({ status });
  expect(JSON.parse((await call()).text).response).toEqual({ uid: '7', allowed: true });
});

test('a body without end is refused at the limit', async () => {
  const { call } = await serve(() => undefined);
  const body = new Readable({ read() {} });
  body.push(Buffer.alloc(mostReviewBytes + 1));
  expect(await call({ body })).toEqual({ status: 413, text: `A review may have at most ${mostReviewBytes} bytes.` });
});

test('a fault in a handler fails the call, so that the failure policy decides', async () => {
  const { call } = await serve(() => Promise.reject(new Error('Broken.')));
  expect(await call()).toEqual({ status: 500, text: 'Broken.' });
});

test('new connections get a reloaded certificate', async () => {
  const { server, call } = await serve(() => undefined);
  const next = await createAuthority({ name: 'next' });
  server.reload(await issueCertificate(next, { hosts }));
  expect(await call({ ca: next.cert })).toMatchObject({ status: 200 });
  await expect(call()).rejects.toThrow(/certificate/);
});

test('closing answers the request under way', async () => {
  const [arrived, answer] = [Promise.withResolvers(), Promise.withResolvers()];
  const { server, call } = await serve(() => (arrived.resolve(), answer.promise));
  const calling = call();
  await arrived.promise;
  const closing = server.close();
  answer.resolve();
  expect(await calling).toMatchObject({ status: 200 });
  await closing;
});
