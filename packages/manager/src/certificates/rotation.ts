// What the Secret of the built-in authority needs next. An authority signs one certificate, and its key is then
// dropped, so the Secret can never be used to make another.
import { X509Certificate, createPrivateKey } from 'node:crypto';
import type { KeyPair } from '@sluice/kube';

/** The content of the Secret, in PEM. */
export interface Keyring {
  /** Every authority that the API server must trust. */
  readonly authorities: string;
  readonly serving?: KeyPair;
  /** Served once its authority has been trusted for a while. */
  readonly next?: KeyPair;
}

export interface RotationState {
  /** The name that the API server calls us by. */
  readonly host: string;
  readonly now: number;
  /** Since when all webhook configurations have carried these authorities, if they do. */
  readonly trustedSince: number | undefined;
}

export type Step = { readonly is: 'issue' | 'stage' | 'promote' } | { readonly is: 'wait'; readonly until: number };

/** Long enough for every API server to have seen a changed webhook configuration. */
const LONGEST_SOAK_MS = 3_600_000;

export function nextStep(keyring: Keyring, { host, now, trustedSince }: RotationState): Step {
  const serving = usable(keyring.serving, keyring, host, now);
  const next = usable(keyring.next, keyring, host, now);
  if (!serving) return { is: next ? 'promote' : 'issue' };

  const [from, to] = [serving.validFromDate.getTime(), serving.validToDate.getTime()];
  const due = (step: 'stage' | 'promote', at: number): Step => (now >= at ? { is: step } : { is: 'wait', until: at });
  if (!next) return due('stage', to - (to - from) / 3);
  if (trustedSince === undefined) return { is: 'wait', until: to };
  return due('promote', trustedSince + Math.min(LONGEST_SOAK_MS, (to - trustedSince) / 4));
}

/** The keyring with one more authority, and without those that vouch for nothing any more. */
export function withAuthority({ authorities, serving }: Keyring, authority: string): string {
  const leaf = serving && parsed(serving.cert);
  const kept = authoritiesIn(authorities).filter((candidate) => leaf?.verify(candidate.publicKey));
  return [...kept.map(String), authority].join('');
}

/** The certificate, if the API server would accept it now. */
export function usable(
  pair: KeyPair | undefined,
  { authorities }: Keyring,
  host: string,
  now: number,
): X509Certificate | undefined {
  const leaf = pair && parsed(pair.cert);
  if (!leaf || !leaf.checkHost(host) || !hasKey(leaf, pair.key)) return undefined;
  const isLive = ({ validToDate }: X509Certificate): boolean => now < validToDate.getTime();
  const isVouchedFor = authoritiesIn(authorities).some((issuer) => isLive(issuer) && leaf.verify(issuer.publicKey));
  return isLive(leaf) && isVouchedFor ? leaf : undefined;
}

function authoritiesIn(bundle: string): X509Certificate[] {
  return bundle.split(/(?=-----BEGIN CERTIFICATE-----)/).flatMap((pem) => parsed(pem) ?? []);
}

function parsed(pem: string): X509Certificate | undefined {
  try {
    return new X509Certificate(pem);
  } catch {
    return undefined;
  }
}

function hasKey(certificate: X509Certificate, key: string): boolean {
  try {
    return certificate.checkPrivateKey(createPrivateKey(key));
  } catch {
    return false;
  }
}
