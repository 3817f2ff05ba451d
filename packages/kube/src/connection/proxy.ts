import { BlockList, isIP } from 'node:net';

/** The proxy for a server: the kubeconfig's, or else the one that kubectl would take from the environment. */
export function proxyFor(server: URL, proxyUrl: string | undefined, env: NodeJS.ProcessEnv): URL | undefined {
  if (proxyUrl) return parseProxy(proxyUrl, 'proxy-url');
  const variable = (name: string): string => env[name] || env[name.toLowerCase()] || '';
  const isSecure = server.protocol === 'https:';
  const name = isSecure ? 'HTTPS_PROXY' : 'HTTP_PROXY';
  const proxy = variable(name);
  const host = server.hostname.replace(/^\[(.*)\]$/, '$1');
  if (!proxy || host === 'localhost') return undefined;
  const port = server.port || (isSecure ? '443' : '80');
  const exempt = ['127.0.0.0/8', '::1', ...variable('NO_PROXY').toLowerCase().split(',')];
  if (exempt.some((pattern) => matches(pattern.trim(), host, port))) return undefined;
  return parseProxy(proxy.includes('://') ? proxy : `http://${proxy}`, name);
}

function parseProxy(text: string, name: string): URL {
  // A SOCKS proxy is always given the host's name, which is what the `h` asks for.
  const url = URL.parse(text.replace(/^socks5h:/, 'socks5:'));
  if (url && /^(?:https?|socks5):$/.test(url.protocol)) return url;
  // The text may hold a password.
  throw new Error(`${name} is not an http, https or socks5 URL`);
}

/** A pattern is `*`, a CIDR range, or an address or a domain with an optional port. A leading dot means subdomains only. */
function matches(pattern: string, host: string, port: string): boolean {
  if (pattern === '*') return true;
  const [, network, bits] = /^(.+)\/(\d+)$/.exec(pattern) ?? [];
  if (network) return isInRange(host, network, Number(bits));
  const [, bracketed, plain, wantedPort = port] = /^(?:\[(.+)\]|([^:]+)):(\d+)$/.exec(pattern) ?? [];
  const name = bracketed ?? plain ?? pattern;
  if (!name || wantedPort !== port) return false;
  if (isIP(name) || isIP(host)) return isInRange(host, name);
  const domain = name.replace(/^\*\./, '.');
  return domain.startsWith('.') ? host.endsWith(domain) : `.${host}`.endsWith(`.${domain}`);
}

function isInRange(host: string, network: string, bits?: number): boolean {
  const version = isIP(network);
  const [family, allBits] = version === 4 ? (['ipv4', 32] as const) : (['ipv6', 128] as const);
  if (!version || version !== isIP(host) || (bits ?? 0) > allBits) return false;
  const range = new BlockList();
  range.addSubnet(network, bits ?? allBits, family);
  return range.check(host, family);
}
