export {
  anyVersion,
  type CallOptions,
  Client,
  type ClientContext,
  type DeleteOptions,
  type ListOptions,
  type Selection,
  type WriteOptions,
} from './client/client.ts';
export { definitions, Discovery, isServed, isUninstalled } from './client/discovery.ts';
export { mergePatch } from './client/merge-patch.ts';
export { isLater, pathOf, resourceType } from './client/objects.ts';
export type { KubeObject, ObjectMeta, ObjectRef, ResourceType } from './client/objects.ts';
export {
  ApiError,
  type ApiRequest,
  GatewayError,
  hasStatus,
  type Transport,
  type WatchEvent,
  type WatchRequest,
} from './client/transport.ts';
export { connect, type Connection, type ConnectOptions } from './connection/connect.ts';
export { KubeconfigError } from './connection/kubeconfig-error.ts';
export { kubeconfigFiles } from './connection/kubeconfig.ts';
export type { Overrides } from './connection/target.ts';
export { Alarm } from './runtime/alarm.ts';
export { type Backoff, delayAfter } from './runtime/backoff.ts';
export { type Clock, type Random, sleep, systemClock, yieldTurn } from './runtime/clock.ts';
export { faultFields, guarded, type Log, type LogFields, messageOf, silentLog } from './runtime/log.ts';
export { Informer, type InformerOptions } from './informer/informer.ts';
export { Reflector, type ReflectorOptions } from './informer/reflector.ts';
export type { Store, StoreListener } from './informer/store.ts';
export { KeyQueue } from './runtime/key-queue.ts';
export { Multimap } from './runtime/multimap.ts';
export { retry } from './runtime/retry.ts';
export { type EventReport, eventType } from './writes/events.ts';
export type { Lane } from './writes/lanes.ts';
export type { WritePlan, Write, WriteLane } from './writes/write.ts';
export { WriteQueue, type WriteQueueOptions, type WriteStats } from './writes/write-queue.ts';
export { type ElectionOptions, LeaderElection } from './election/leader-election.ts';
export { createAuthority, issueCertificate, type KeyPair } from './webhooks/certificates.ts';
export type { AdmissionAnswer, AdmissionHandler, AdmissionRequest } from './webhooks/review.ts';
export { serveWebhooks, type WebhookOptions, type WebhookServer } from './webhooks/server.ts';
export { Gatekeeper, type User } from './serving/gatekeeper.ts';
export { HttpError } from './serving/http-error.ts';
export { shareEqualParts } from './informer/share-equal-parts.ts';
export { bodyOf } from './serving/body.ts';
