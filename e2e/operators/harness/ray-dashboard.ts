// No Ray runs in a simulated Pod. KubeRay reaches this server as its HTTP proxy, in place of every head's dashboard.
import { once } from 'node:events';
import { createServer } from 'node:http';

/** The IDs of the Ray jobs that have succeeded. Any other one runs. */
export const succeededRayJobs = new Set<string>();

function answer(url: string) {
  const id = /\/api\/jobs\/([^/?]+)$/.exec(url)?.[1];
  if (id) return { submission_id: id, status: succeededRayJobs.has(id) ? 'SUCCEEDED' : 'RUNNING' };
  return url.includes('/api/serve/') ? { applications: { app: { status: 'RUNNING' } } } : {};
}

export async function startRayDashboard(): Promise<string> {
  const server = createServer((request, response) => response.end(JSON.stringify(answer(request.url))));
  server.on('connection', (socket) => socket.unref());
  await once(server.listen(0, '127.0.0.1').unref(), 'listening');
  return `http://127.0.0.1:${server.address().port}`;
}
