import type { KubeObject, ResourceType } from '@sluice/api';
import { hasStatus, messageOf, sleep, type Informer, type KeyPair, type ObjectRef } from '@sluice/kube';
import { watchObject } from '../cache/watch-object.ts';
import { namesOf } from '../names.ts';
import type { Runtime } from '../runtime.ts';
import { FIELD_MANAGER } from '../reconcile/writes.ts';
import { MUTATING, SECRET, VALIDATING } from '../resource-types.ts';
import { Certificate, selfIssued } from './certificate.ts';
import { nextStep, usable, withAuthority, type Keyring } from './rotation.ts';

interface Stored extends KubeObject {
  data?: Record<string, string>;
  webhooks?: { clientConfig: { caBundle?: string } }[];
}

interface Followed {
  readonly type: ResourceType;
  readonly ref: ObjectRef;
  readonly informer: Informer;
  stored?: Stored;
}

const RETRY_MS = 3000;
/** Timers stand still while a machine sleeps, and certificates age all the same. */
const LONGEST_WAIT_MS = 3_600_000;

const encoded = (text: string): string => Buffer.from(text).toString('base64');

function keyringIn({ data = {} }: Stored): Keyring {
  const text = (key: string): string => Buffer.from(data[key] ?? '', 'base64').toString();
  const pair = (name: string): KeyPair => ({ cert: text(`${name}.crt`), key: text(`${name}.key`) });
  return { authorities: text('ca.crt'), serving: pair('tls'), next: pair('next') };
}

function dataOf({ authorities, serving, next }: Keyring): Record<string, string> {
  const entries = (name: string, pair?: KeyPair): Record<string, string> =>
    pair ? { [`${name}.crt`]: encoded(pair.cert), [`${name}.key`]: encoded(pair.key) } : {};
  return { 'ca.crt': encoded(authorities), ...entries('tls', serving), ...entries('next', next) };
}

/**
 * Keeps the built-in authority's Secret, and the API server's trust in it. Every replica does so, since webhooks are
 * needed before there is a leader. Each write carries the version that it was decided on, so they agree.
 */
export class CertificateRotator {
  readonly #runtime: Runtime;
  readonly #host: string;
  readonly #secret: Followed;
  readonly #configurations: Followed[];
  readonly #ready = Promise.withResolvers<Certificate>();
  #certificate: Certificate | undefined;
  #trusted: { authorities: string; since: number } | undefined;
  #pause = new AbortController();
  #problem: string | undefined;

  constructor(runtime: Runtime) {
    const { namespace, internalCertManagement } = runtime.configuration;
    const names = namesOf(runtime.configuration);
    this.#runtime = runtime;
    this.#host = `${internalCertManagement.webhookServiceName}.${namespace}.svc`;
    this.#secret = this.#follow(SECRET, { namespace, name: internalCertManagement.webhookSecretName });
    this.#configurations = [
      this.#follow(MUTATING, { name: names.mutatingWebhooks }),
      this.#follow(VALIDATING, { name: names.validatingWebhooks }),
    ];
  }

  /** Resolves when there is a certificate that the API server trusts, and goes on until the manager stops. */
  start(): Promise<Certificate> {
    void this.#run();
    return this.#ready.promise;
  }

  #follow(type: ResourceType, ref: ObjectRef): Followed {
    const informer = watchObject<Stored>(this.#runtime, type, ref, (stored) => {
      followed.stored = stored;
      this.#pause.abort();
    });
    const followed: Followed = { type, ref, informer };
    return followed;
  }

  async #run(): Promise<void> {
    const { clock, log, signal } = this.#runtime;
    signal.addEventListener('abort', () => this.#pause.abort());
    await Promise.all([this.#secret, ...this.#configurations].map(({ informer }) => informer.synced));

    while (!signal.aborted) {
      this.#pause = new AbortController();
      let waitMs = RETRY_MS;
      try {
        waitMs = await this.#advance();
        this.#problem = undefined;
      } catch (error) {
        // A conflict only means that another replica was quicker.
        const problem = hasStatus(error, 409) ? this.#problem : messageOf(error);
        if (problem !== this.#problem) log.warn('Cannot keep the webhook certificate; retrying.', { problem });
        this.#problem = problem;
      }
      await sleep(clock, Math.min(waitMs, LONGEST_WAIT_MS), this.#pause.signal);
    }
  }

  /** Takes the next step, and returns how long nothing is due. */
  async #advance(): Promise<number> {
    const { clock, log } = this.#runtime;
    const { stored, ref } = this.#secret;
    if (!stored) {
      throw new Error(`the Secret ${ref.namespace}/${ref.name} is missing. Outside a cluster, add --local`);
    }
    const keyring = keyringIn(stored);
    if (keyring.serving && usable(keyring.serving, keyring, this.#host, clock.now())) {
      if (!(await this.#injectCaBundle(keyring.authorities))) return RETRY_MS;
      const credentials = { ...keyring.serving, authorities: keyring.authorities };
      this.#certificate?.replace(credentials);
      this.#ready.resolve((this.#certificate ??= new Certificate(credentials)));
    }

    const step = nextStep(keyring, { host: this.#host, now: clock.now(), trustedSince: this.#trusted?.since });
    if (step.is === 'wait') return step.until - clock.now();
    await this.#store(this.#secret, { ...stored, data: dataOf(await this.#after(step.is, keyring)) });
    log.info('Changed the webhook certificate.', { step: step.is });
    return 0;
  }

  async #after(step: 'issue' | 'stage' | 'promote', keyring: Keyring): Promise<Keyring> {
    if (step === 'promote') return { authorities: keyring.authorities, serving: keyring.next };
    // If the Secret was emptied, what we serve goes back in, since the API server trusts that already.
    const serving = this.#certificate?.current;
    const served = { authorities: serving?.authorities ?? '', serving };
    if (step === 'issue' && usable(serving, served, this.#host, this.#runtime.clock.now())) return served;

    const { authorities: authority, ...pair } = await selfIssued([this.#host]);
    if (step === 'issue') return { authorities: authority, serving: pair };
    return { authorities: withAuthority(keyring, authority), serving: keyring.serving, next: pair };
  }

  /** Returns false if the authorities turn out to be out of date. */
  async #injectCaBundle(authorities: string): Promise<boolean> {
    const caBundle = encoded(authorities);
    for (const followed of this.#configurations) {
      const { stored } = followed;
      if (!stored?.webhooks?.some(({ clientConfig }) => clientConfig.caBundle !== caBundle)) continue;
      this.#trusted = undefined;
      // If our watch of the Secret lags, it is we who are out of date, and not the webhooks.
      const live = await this.#runtime.client.get<Stored>(SECRET, this.#secret.ref);
      if (live) this.#secret.informer.acknowledge(live);
      if (live?.data?.['ca.crt'] !== caBundle) return false;
      const webhooks = stored.webhooks.map((hook) => ({ ...hook, clientConfig: { ...hook.clientConfig, caBundle } }));
      await this.#store(followed, { ...stored, webhooks });
    }
    if (this.#trusted?.authorities !== authorities) this.#trusted = { authorities, since: this.#runtime.clock.now() };
    return true;
  }

  async #store({ type, informer }: Followed, object: Stored): Promise<void> {
    informer.acknowledge(await this.#runtime.client.replace(type, object, { fieldManager: FIELD_MANAGER }));
  }
}
