import type { IncomingMessage } from 'node:http';
import { unescape } from 'node:querystring';
import type { TLSSocket } from 'node:tls';
import type { KubeObject, User } from '@sluice/kube';
import { z } from 'zod';
import { watchObject } from '../cache/watch-object.ts';
import { CONFIG_MAP } from '../resource-types.ts';
import type { Runtime } from '../runtime.ts';

/** How the API server shows itself to an aggregated API, and how it names the user for whom it calls. */
export interface FrontProxy {
  readonly authorities: string;
  /** Any name will do if there is none. */
  readonly names: readonly string[];
  readonly userHeaders: readonly string[];
  readonly uidHeaders: readonly string[];
  readonly groupHeaders: readonly string[];
  readonly extraPrefixes: readonly string[];
}

const Names = z.array(z.string()).nullable();

/** In DER, the trust settings "for client authentication", which OpenSSL reads after a certificate. */
const TRUSTED_FOR_CLIENTS = Buffer.from('300c300a06082b06010505070302', 'hex');

/**
 * Kubernetes trusts each certificate of the bundle, though it is an intermediate. OpenSSL does so only for those that
 * are marked, and Node's servers ignore `allowPartialTrustChain`.
 */
function asTrustAnchors(bundle: string): string {
  return bundle.replaceAll(/-----BEGIN CERTIFICATE-----([^-]+)-----END CERTIFICATE-----/g, (_, base64: string) => {
    const marked = Buffer.concat([Buffer.from(base64, 'base64'), TRUSTED_FOR_CLIENTS]).toString('base64');
    return `-----BEGIN TRUSTED CERTIFICATE-----\n${marked.replaceAll(/.{64}(?=.)/g, '$&\n')}\n-----END TRUSTED CERTIFICATE-----`;
  });
}

export function frontProxyIn(data: Readonly<Record<string, string>>): FrontProxy | undefined {
  const authorities = data['requestheader-client-ca-file'];
  const list = (key: string): string[] => Names.parse(JSON.parse(data[`requestheader-${key}`] || '[]')) ?? [];
  const headers = (key: string): string[] => list(key).map((name) => name.toLowerCase());
  if (!authorities) return undefined;
  return {
    authorities: asTrustAnchors(authorities),
    names: list('allowed-names'),
    userHeaders: headers('username-headers'),
    uidHeaders: headers('uid-headers'),
    groupHeaders: headers('group-headers'),
    extraPrefixes: headers('extra-headers-prefix'),
  };
}

/** Follows the ConfigMap in which the API server publishes these settings. */
export function watchFrontProxy(runtime: Runtime, onChange: (proxy: FrontProxy | undefined) => void): void {
  const ref = { namespace: 'kube-system', name: 'extension-apiserver-authentication' };
  watchObject<KubeObject & { data?: Record<string, string> }>(runtime, CONFIG_MAP, ref, (configMap) =>
    onChange(frontProxyIn(configMap?.data ?? {})),
  );
}

/** The user that the request's headers name, provided that it comes from the front proxy. */
export function proxiedUser({ socket, headersDistinct }: IncomingMessage, proxy: FrontProxy): User | undefined {
  const connection = socket as TLSSocket;
  // Node also calls a resumed TLS 1.3 session authorized if it never had a certificate.
  const subject = connection.authorized ? connection.getPeerCertificate().subject : undefined;
  if (!subject || (proxy.names.length > 0 && !proxy.names.some((name) => name === subject.CN))) return undefined;

  // Node reads headers as Latin-1, and Kubernetes writes names in UTF-8.
  const valuesOf = (headers: readonly string[]): string[] =>
    headers.flatMap((name) => headersDistinct[name] ?? []).map((value) => Buffer.from(value, 'latin1').toString());
  const username = valuesOf(proxy.userHeaders).find(Boolean);
  if (!username) return undefined;
  const groups = valuesOf(proxy.groupHeaders);
  const isAnonymous = username === 'system:anonymous' || groups.includes('system:unauthenticated');
  const extra = Object.keys(headersDistinct).flatMap((header) => {
    const prefix = proxy.extraPrefixes.find((one) => header.startsWith(one));
    return prefix ? [[unescape(header.slice(prefix.length)), valuesOf([header])] as const] : [];
  });
  return {
    username,
    uid: valuesOf(proxy.uidHeaders)[0],
    groups: isAnonymous ? groups : [...new Set([...groups, 'system:authenticated'])],
    extra: Object.fromEntries(extra),
  };
}
