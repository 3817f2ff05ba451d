import type { RequestListener } from 'node:http';
import { createServer, type Server } from 'node:https';
import type { Configuration } from '@sluice/api';
import type { Certificate } from '../certificates/certificate.ts';
import { tlsOptions } from '../certificates/tls.ts';

export interface SecureServer {
  readonly server: Server;
  /** Replaces the authorities whose client certificates count, and ends the connections that were judged by the old. */
  readonly trust: (authorities: string | undefined) => void;
}

/** An HTTPS server with the configured TLS settings, which follows its certificate's renewals. */
export function secureServer(
  configuration: Configuration,
  certificate: Certificate,
  listener: RequestListener,
  { requestCert = false } = {},
): SecureServer {
  // Without a list, Node would trust every public authority.
  let ca: string[] = [];
  const context = (): object => {
    const { cert, key } = certificate.current;
    return { ...tlsOptions(configuration), cert, key, ca };
  };
  const server = createServer(
    { ...context(), requestCert, rejectUnauthorized: false, keepAliveTimeout: 120_000 },
    listener,
  );
  certificate.listen(() => server.setSecureContext(context()));
  return {
    server,
    trust(authorities) {
      if (authorities === ca[0]) return;
      ca = authorities ? [authorities] : [];
      server.setSecureContext(context());
      server.closeAllConnections();
    },
  };
}
