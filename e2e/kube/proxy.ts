import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer, request } from 'node:https';
import { dirname, join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { setTimeout } from 'node:timers/promises';

/** A fault for one request. `forward` sends it to the API server and resolves with the response; `pass` also relays that. */
export const faults = {
  reset: ({ response }) => response.socket.destroy(),
  /** The connection stays open, and nothing comes. */
  silence: () => {},
  delay:
    (ms) =>
    ({ pass }) =>
      setTimeout(ms).then(pass),
  lostResponse: async ({ response, forward }) => {
    await buffer(await forward());
    response.socket.destroy();
  },
  status:
    (code, headers = {}) =>
    ({ response }) =>
      response.writeHead(code, headers).end(),
};

/** A proxy to a sandbox's API server, on loopback and with its certificate, through which a test injects faults. */
export async function startProxy(kubeconfig: string) {
  const [{ cluster }] = JSON.parse(readFileSync(kubeconfig, 'utf8')).clusters;
  const ca = Buffer.from(cluster['certificate-authority-data'], 'base64');
  const rules = [];
  const streams = new Map();
  /** Each as `METHOD url body`. */
  const requests: string[] = [];

  async function relay(incoming, response) {
    const { method, url, headers } = incoming;
    const body = await buffer(incoming);
    const line = `${method} ${url} ${body.toString()}`;
    requests.push(line);
    async function forward() {
      const outgoing = request(cluster.server + url, { method, headers, ca }).on('error', () => response.destroy());
      const [answer] = await once(outgoing.end(body), 'response');
      return answer;
    }
    async function pass() {
      const answer = await forward();
      if (response.destroyed) return void answer.destroy();
      answer.on('error', () => response.destroy());
      response.writeHead(answer.statusCode, answer.headers).flushHeaders();
      answer.pipe(response);
      streams.set(response, answer);
      response.on('close', () => streams.delete(response) && answer.destroy());
    }
    const rule = rules.find(({ pattern, times }) => times > 0 && pattern.test(line));
    return rule ? (rule.times--, rule.fault({ response, forward, pass })) : pass();
  }
  const [cert, key] = ['crt', 'key'].map((end) => readFileSync(join(dirname(kubeconfig), `apiserver.${end}`)));
  const server = createServer(
    { cert, key },
    (incoming, response) => void relay(incoming, response).catch(() => response.destroy()),
  );
  await once(server.listen(0, '127.0.0.1'), 'listening');

  return {
    server: `https://127.0.0.1:${server.address().port}`,
    sent: (pattern) => requests.filter((line) => pattern.test(line)),
    /** The next requests that match meet this fault. Returns a way to end it early. */
    inject(pattern, fault, times = 1) {
      const rule = { pattern, fault, times };
      rules.push(rule);
      return () => (rule.times = 0);
    },
    isWatched: () => streams.keys().some(({ req }) => req.url.includes('watch=true')),
    /** Open watches stay open, but send no more events. */
    freezeWatches: (pattern = /./) => streams.forEach((answer, { req }) => pattern.test(req.url) && answer.unpipe()),
    // An answer that has just been sent in full no longer has a socket.
    cutWatches: () => streams.forEach((_, response) => response.socket?.destroy()),
    close: () => server.close().closeAllConnections(),
  };
}
