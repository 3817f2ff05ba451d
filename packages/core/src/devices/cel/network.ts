// Kubernetes' functions for IP addresses, CIDRs and URLs.
import type { Environment } from '@marcbachmann/cel-js';
import { z } from 'zod';
import { PARSING_STEPS, spend } from './budget.ts';
import { CelUrl } from './values.ts';

class CelIp {
  /** The canonical text. */
  readonly identity: string;
  readonly bits: bigint;
  readonly width: 32 | 128;

  constructor(bits: bigint, width: 32 | 128) {
    const groups = (size: number, radix: number): string[] =>
      Array.from({ length: width / size }, (_, i) =>
        BigInt.asUintN(size, bits >> BigInt(width - size * (i + 1))).toString(radix),
      );
    spend(PARSING_STEPS);
    this.identity =
      width === 32 ? groups(8, 10).join('.') : new URL(`http://[${groups(16, 16).join(':')}]`).hostname.slice(1, -1);
    this.bits = bits;
    this.width = width;
  }
}

class CelCidr {
  readonly identity: string;
  readonly ip: CelIp;
  readonly length: number;

  constructor(ip: CelIp, length: number) {
    this.identity = `${ip.identity}/${length}`;
    this.ip = ip;
    this.length = length;
  }
}

const prefixOf = ({ bits, width }: CelIp, length: number): bigint => bits >> BigInt(width - length);

/** Kubernetes takes neither zones nor IPv4 addresses that are mapped into IPv6. */
function parseIp(text: string): CelIp | undefined {
  spend(PARSING_STEPS);
  if (z.regexes.ipv4.test(text))
    return new CelIp(
      text.split('.').reduce((bits, part) => (bits << 8n) + BigInt(part), 0n),
      32,
    );
  const host = /^[\da-f:.]+$/i.test(text) ? URL.parse(`http://[${text}]`)?.hostname.slice(1, -1) : undefined;
  if (host === undefined) return undefined;
  const [head = [], tail = []] = host.split('::').map((side) => side.split(':').filter(Boolean));
  const groups = [...head, ...Array.from({ length: 8 - head.length - tail.length }, () => '0'), ...tail];
  const bits = BigInt(`0x${groups.map((group) => group.padStart(4, '0')).join('')}`);
  return bits >> 32n === 0xff_ffn ? undefined : new CelIp(bits, 128);
}

function parseCidr(text: string): CelCidr | undefined {
  const [, address = '', length] = /^([^/]*)\/(0|[1-9]\d{0,2})$/.exec(text) ?? [];
  const ip = parseIp(address);
  return ip && Number(length) <= ip.width ? new CelCidr(ip, Number(length)) : undefined;
}

const URL_PARTS =
  /^(?:(?<scheme>[a-z][a-z\d+.-]*):(?:\/\/(?<authority>[^/?#]*))?)?(?<path>[^?#]*)(?:\?(?<query>[^#]*))?/i;
const HOST_AND_PORT = /^(?:\[(?<address>[^\]]+)\]|(?<name>[^\s:[\]\\^`{|}]*))(?::(?<port>\d*))?$/;

/** An absolute URI or path. The `URL` class would drop default ports and change hosts and paths, which Kubernetes does not. */
export function parseUrl(text: string): CelUrl | undefined {
  spend(PARSING_STEPS + text.length / 4);
  const { scheme = '', authority = '', path = '', query = '' } = URL_PARTS.exec(text)?.groups ?? {};
  const host = authority.slice(authority.lastIndexOf('@') + 1);
  const place = HOST_AND_PORT.exec(host)?.groups;
  const hasPath = path.startsWith('/');
  if (!place || !(scheme || hasPath) || /\p{Cc}/u.test(text) || (hasPath && /%(?![\da-f]{2})/i.test(path)))
    return undefined;
  const escaped = hasPath ? path.toWellFormed().replaceAll(/[^\w\-.~$&+,/:;=@!'()*[\]%]+/g, encodeURIComponent) : '';
  const { address, name = '', port = '' } = place;
  return new CelUrl(
    text,
    { Scheme: scheme.toLowerCase(), Host: host, Hostname: address ?? name, Port: port, EscapedPath: escaped },
    query,
  );
}

function queryOf({ query }: CelUrl): object {
  spend(PARSING_STEPS + query.length / 4);
  const byName = Map.groupBy(new URLSearchParams(query), ([name]) => name);
  return Object.fromEntries(Array.from(byName, ([name, pairs]) => [name, pairs.map(([, value]) => value)]));
}

const strictly =
  <T>(parse: (text: string) => T | undefined, what: string) =>
  (text: string): T => {
    const value = parse(text);
    if (!value) throw new RangeError(`"${text}" is not ${what}`);
    return value;
  };

const [toIp, toCidr] = [strictly(parseIp, 'an IP address'), strictly(parseCidr, 'a CIDR')];

const byFamily =
  (v4: (bits: bigint) => boolean, v6: (bits: bigint) => boolean) =>
  ({ bits, width }: CelIp): boolean =>
    (width === 32 ? v4 : v6)(bits);

const isUnspecified = ({ bits }: CelIp): boolean => bits === 0n;
const isLoopback = byFamily(
  (bits) => bits >> 24n === 127n,
  (bits) => bits === 1n,
);
const isLinkLocalUnicast = byFamily(
  (bits) => bits >> 16n === 0xa9_fen,
  (bits) => bits >> 118n === 0xfe_80n >> 6n,
);
const isLinkLocalMulticast = byFamily(
  (bits) => bits >> 8n === 0xe0_00_00n,
  (bits) => ((bits >> 112n) & 0xff_0fn) === 0xff_02n,
);
const isForMany = byFamily(
  (bits) => bits >> 28n === 0xen || bits === 0xff_ff_ff_ffn,
  (bits) => bits >> 120n === 0xffn,
);
const isGlobalUnicast = (ip: CelIp): boolean =>
  ![isUnspecified, isLoopback, isLinkLocalUnicast, isForMany].some((test) => test(ip));

const containsIp = ({ ip, length }: CelCidr, other: CelIp): boolean =>
  ip.width === other.width && prefixOf(ip, length) === prefixOf(other, length);
const containsCidr = (outer: CelCidr, inner: CelCidr): boolean =>
  outer.length <= inner.length && containsIp(outer, inner.ip);
const masked = ({ ip, length }: CelCidr): CelCidr =>
  new CelCidr(new CelIp(prefixOf(ip, length) << BigInt(ip.width - length), ip.width), length);

export function addNetwork(environment: Environment): void {
  const types = [
    ['IP', CelIp, parseIp, toIp],
    ['CIDR', CelCidr, parseCidr, toCidr],
    ['URL', CelUrl, parseUrl, strictly(parseUrl, 'a URL')],
  ] as const;
  for (const [type, ctor, parse, convert] of types) {
    environment
      .registerType(type, { ctor, fields: {} })
      .registerFunction(`${type.toLowerCase()}(string): ${type}`, convert)
      .registerFunction(`is${type}(string): bool`, (text: string) => parse(text) !== undefined)
      .registerOperator(
        `${type} == ${type}`,
        (a: { identity: string }, b: { identity: string }) => a.identity === b.identity,
      );
  }
  const tests = { isUnspecified, isLoopback, isLinkLocalUnicast, isLinkLocalMulticast, isGlobalUnicast };
  for (const [name, test] of Object.entries(tests)) environment.registerFunction(`IP.${name}(): bool`, test);
  for (const part of ['Scheme', 'Host', 'Hostname', 'Port', 'EscapedPath'] as const)
    environment.registerFunction(`URL.get${part}(): string`, ({ parts }: CelUrl) => parts[part]);
  environment
    .registerFunction('URL.getQuery(): map<string, list<string>>', queryOf)
    .registerFunction('string(IP): string', ({ identity }: CelIp) => identity)
    .registerFunction('string(CIDR): string', ({ identity }: CelCidr) => identity)
    .registerFunction('ip_isCanonical(string): bool', (text: string) => toIp(text).identity === text)
    .registerFunction('IP.family(): int', ({ width }: CelIp) => (width === 32 ? 4n : 6n))
    .registerFunction('CIDR.containsIP(IP): bool', containsIp)
    .registerFunction('CIDR.containsIP(string): bool', (cidr: CelCidr, text: string) => containsIp(cidr, toIp(text)))
    .registerFunction('CIDR.containsCIDR(CIDR): bool', containsCidr)
    .registerFunction('CIDR.containsCIDR(string): bool', (cidr: CelCidr, text: string) =>
      containsCidr(cidr, toCidr(text)),
    )
    .registerFunction('CIDR.ip(): IP', ({ ip }: CelCidr) => ip)
    .registerFunction('CIDR.masked(): CIDR', masked)
    .registerFunction('CIDR.prefixLength(): int', ({ length }: CelCidr) => BigInt(length));
}
