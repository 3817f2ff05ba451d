import { join } from 'node:path';

import type { Credentials } from './credentials.ts';

export type Flags = Record<string, string | number | boolean>;

export function toArguments(flags: Flags): string[] {
  return Object.entries(flags).map(([name, value]) => `--${name}=${value}`);
}

export function etcdFlags(directory: string, clientUrl: string, peerUrl: string): Flags {
  return {
    'data-dir': join(directory, 'etcd'),
    'unsafe-no-fsync': true,
    'quota-backend-bytes': 8e9,
    'listen-client-urls': clientUrl,
    'advertise-client-urls': clientUrl,
    'listen-peer-urls': peerUrl,
    'initial-advertise-peer-urls': peerUrl,
    'initial-cluster': `default=${peerUrl}`,
  };
}

export function apiServerFlags(server: string, etcdUrl: string, { serving, frontProxy, tokens }: Credentials): Flags {
  return {
    'etcd-servers': etcdUrl,
    'bind-address': '127.0.0.1',
    'advertise-address': '127.0.0.1',
    'secure-port': new URL(server).port,
    'endpoint-reconciler-type': 'none',
    'service-cluster-ip-range': '127.10.0.0/16',
    'tls-cert-file': serving.cert,
    'tls-private-key-file': serving.key,
    'client-ca-file': serving.ca,
    'token-auth-file': tokens,
    'authorization-mode': 'RBAC',
    'service-account-issuer': server,
    'service-account-key-file': serving.cert,
    'service-account-signing-key-file': serving.key,
    // Nothing here makes default ServiceAccounts, or lifts the not-ready taint from a new node.
    'disable-admission-plugins': 'ServiceAccount,TaintNodesByCondition',
    // The aggregation layer, which serves the visibility API.
    'requestheader-client-ca-file': frontProxy.ca,
    'requestheader-username-headers': 'X-Remote-User',
    'requestheader-group-headers': 'X-Remote-Group',
    'requestheader-extra-headers-prefix': 'X-Remote-Extra-',
    'proxy-client-cert-file': frontProxy.cert,
    'proxy-client-key-file': frontProxy.key,
    'http2-max-streams-per-connection': 1000,
    // With etcd 3.4, this feature breaks every watch that names no resourceVersion.
    'feature-gates': 'WatchList=false',
  };
}

export function schedulerFlags(kubeconfig: string): Flags {
  return { kubeconfig, 'leader-elect': false, 'secure-port': 0, 'kube-api-qps': 200, 'kube-api-burst': 400 };
}

const controllers = [
  'job',
  'cronjob',
  'ttl-after-finished',
  'statefulset',
  'deployment',
  'replicaset',
  'namespace',
  'garbagecollector',
  'clusterrole-aggregation',
];

const evictionControllers = ['nodelifecycle', 'taint-eviction-controller', 'podgc'];

export function controllerManagerFlags(kubeconfig: string, evictions = false): Flags {
  return {
    ...schedulerFlags(kubeconfig),
    controllers: [...controllers, ...(evictions ? evictionControllers : [])].join(','),
    // Simulated nodes send no heartbeat, so one is unready only when its status says so.
    'node-monitor-grace-period': '87600h',
  };
}
