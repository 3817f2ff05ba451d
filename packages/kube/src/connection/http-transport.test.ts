import { once } from 'node:events';
import { createServer } from 'node:http';
import { gzipSync } from 'node:zlib';

import { expect, onTestFinished, test } from 'vitest';

import { Client } from '../client/client.ts';
import { resourceType } from '../client/objects.ts';
import { ApiError, GatewayError } from '../client/transport.ts';
import { connect } from './connect.ts';

const nodes = resourceType('v1', 'Node');
const node = { metadata: { name: 'a' } };

async function clientOf(listener, { cluster = {}, ...options } = {}) {
  const server = createServer(listener);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const content = { clusters: [{ name: 'c', cluster: { server: `127.0.0.1:${server.address().port}`, ...cluster } }] };
  const connection = await connect({ content, overrides: { cluster: 'c' }, ...options });
  onTestFinished(() => connection.close().then(() => void server.close()));
  return new Client(connection);
}
const watch = (client, onOpen = () => {}) =>
  client.watch(nodes, { resourceVersion: '1', signal: new AbortController().signal, onOpen, onEvent() {} });
const answering = (status, type, body) => (_, response) =>
  response.writeHead(status, { 'content-type': type }).end(body);

test.each([
  [false, ['gzip', undefined, undefined]],
  [true, [undefined, undefined, undefined]],
])('with disable-compression %s, a list, a read and a write ask for %j', async (isDisabled, want) => {
  const asked = [];
  function listener({ headers }, response) {
    const body = JSON.stringify({ metadata: {}, items: [node] });
    asked.push(headers['accept-encoding']);
    if (asked.at(-1)) response.setHeader('content-encoding', 'gzip');
    response.end(asked.at(-1) ? gzipSync(body) : body);
  }
  const client = await clientOf(listener, { cluster: { 'disable-compression': isDisabled } });
  expect(await client.list(nodes)).toMatchObject([node]);
  await client.get(nodes, node.metadata);
  await client.create(nodes, node);
  expect(asked).toEqual(want);
});

test.each([
  { status: 503, retryAfter: '0', verb: 'get', sent: 11 },
  { status: 500, retryAfter: '0', verb: 'create', repeatsWrites: true, sent: 11 },
  { status: 503, retryAfter: '0', verb: 'create', sent: 1 },
  { status: 503, retryAfter: '', verb: 'get', sent: 1 },
  { status: 409, retryAfter: '0', verb: 'get', sent: 1 },
])('a $verb answered $status with Retry-After $retryAfter is sent $sent times', async (row) => {
  let sent = 0;
  const listener = (_, response) => response.writeHead(row.status, { 'retry-after': row.retryAfter }).end(`${++sent}`);
  const client = await clientOf(listener, { repeatsWrites: row.repeatsWrites });
  const request = row.verb === 'get' ? client.get(nodes, node.metadata) : client.create(nodes, node);
  await expect(request).rejects.toMatchObject({ status: row.status, message: `${row.sent}` });
});

test.each([
  ['text/html', '<h1>Sign in</h1>\n'],
  ['application/json', '<h1>Sign in</h1>\n'],
  ['application/json', '"ok"\n'],
  ['text/plain', ''],
])('a 200 of %s with %j is no answer to a list, a write or a watch', async (type, body) => {
  const client = await clientOf(answering(200, type, body));
  for (const call of [() => client.list(nodes), () => client.create(nodes, node), () => watch(client)])
    await expect(call()).rejects.toThrow('is not from the Kubernetes API');
  expect(await client.request({ method: 'GET', path: '/readyz' })).toBe(body);
});

test.each([
  ['application/json', '{"kind":"Status","reason":"Forbidden"}', ApiError],
  ['application/json', '{"message":"Forbidden"}', GatewayError],
  ['application/json', 'Forbidden', GatewayError],
  ['text/html', '<h1>Forbidden</h1>', GatewayError],
])('a 403 of %s with %s is told apart', async (type, body, Type) => {
  const error = await (await clientOf(answering(403, type, body))).create(nodes, node).catch((thrown) => thrown);
  expect([error.constructor, error.status]).toEqual([Type, 403]);
});
