import { createPrivateKey } from 'node:crypto';

import { createAuthority } from '../src/webhooks/certificates.ts';

/** An authority that is no root: another has signed it, whose certificate nobody is given. */
export async function createIntermediate() {
  const [root, own] = await Promise.all(['root', 'intermediate'].map((name) => createAuthority({ name })));
  const { X509Certificate, X509CertificateGenerator } = await import('@peculiar/x509');
  const { subjectName, publicKey, notBefore, notAfter, extensions } = new X509Certificate(own.cert);
  const signingAlgorithm = { name: 'ECDSA', namedCurve: 'P-256', hash: 'SHA-256' };
  const signed = await X509CertificateGenerator.create({
    subject: subjectName,
    issuer: 'CN=root',
    signingKey: createPrivateKey(root.key).toCryptoKey(signingAlgorithm, false, ['sign']),
    signingAlgorithm,
    publicKey,
    notBefore,
    notAfter,
    extensions,
  });
  return { cert: `${signed.toString('pem')}\n`, key: own.key };
}
