import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { createServer } from 'node:net';
import { expect, test } from 'vitest';
import { freePort } from './ports.ts';

test('a port is free to serve on, and marked as taken for other sandboxes', async () => {
  const port = await freePort();
  const server = createServer().listen(port, '127.0.0.1');
  await once(server, 'listening');
  server.close();
  const other = createSocket('udp4');
  await expect(once(other.bind(port, '127.0.0.1'), 'listening')).rejects.toMatchObject({ code: 'EADDRINUSE' });
  other.close();
});
