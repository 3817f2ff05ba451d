import { batchJob } from '@sluice/adapter-batch-job';
import { pod } from '@sluice/adapter-pod';
import { defaultConfiguration, kinds } from '@sluice/api';
import { silentLog } from '@sluice/kube';

import { Controller } from '../src/controller.ts';
import { Metrics } from '../src/metrics/metrics.ts';
import { batchJobs, Cluster, Network, Operator, seriesIn } from './cluster/index.ts';

/**
 * A manager on the simulation's store, without faults. Each change is followed by two virtual seconds. A turn of its event
 * loop takes `soonMs`, and a request is held up for `delayOf` milliseconds. A watch delivers nothing while `isSilent`.
 * With no operator, the test makes the Pods and the status of its Jobs.
 */
export async function simulatedManager(
  settings = {},
  log = silentLog,
  {
    seed = 1,
    leads = true,
    soonMs = 0,
    delayOf = (_request) => 0,
    isSilent = (_watch) => false,
    hasOperator = true,
    adapters = [batchJob, pod],
  } = {},
) {
  const cluster = new Cluster(seed);
  if (hasOperator) new Operator(cluster, batchJobs);
  const { store, timeline, dice } = cluster;
  cluster.faults.isOn = cluster.kubelets.podsMayEnd = false;
  function start() {
    const network = new Network(cluster, () => {});
    function request(sent) {
      const ms = delayOf(sent);
      if (ms === 0) return network.request(sent);
      return new Promise((resolve) => timeline.after(ms, resolve)).then(() => network.request(sent));
    }
    const watch = (sent) => network.watch({ ...sent, onEvent: (event) => isSilent(sent) || sent.onEvent(event) });
    const clock = timeline.clockWhile(() => network.isAlive);
    const controller = new Controller({
      configuration: defaultConfiguration(settings),
      adapters,
      transport: { request, watch },
      clock: { ...clock, soon: (run) => void clock.after(soonMs, run) },
      random: dice.random,
      log,
    });
    const metrics = new Metrics(controller.runtime);
    void (leads ? controller.lead() : controller.watch());
    return { network, controller, metrics };
  }
  let process = start();

  function wait(seconds) {
    const end = timeline.elapsed + seconds * 1000;
    return timeline.runUntil(() => end);
  }
  const typeOf = ({ kind }) => kinds[kind] ?? adapters.find((adapter) => adapter.kind.kind === kind).kind;
  const refOf = (object) => ({ ...(typeOf(object).namespaced && { namespace: 'team' }), ...object.metadata });
  const change = (verb) => (object, patch?) => (store[verb](typeOf(object).plural, refOf(object), patch), wait(2));
  const text = () => process.metrics.scrape('standalone').toString();

  const manager = {
    wait,
    store,
    faults: cluster.faults,
    dice,
    soon: (run) => timeline.after(dice.between(0, 40), run),
    runtime: process.controller.runtime,
    /** Kills the manager, and starts another once its writes have landed, as the Lease would see to. */
    async restart() {
      process.network.isAlive = false;
      await timeline.runUntil(() => process.network.writesLandBy);
      process = start();
      manager.runtime = process.controller.runtime;
    },
    text,
    get: (object) => store.get(typeOf(object).plural, refOf(object)),
    create(...objects) {
      for (const object of objects.flat()) store.create(typeOf(object).plural, { ...object, metadata: refOf(object) });
      return wait(2);
    },
    patch: change('patch'),
    patchStatus: change('patchStatus'),
    delete: change('delete'),
    /** The values of a family's series that have these labels. */
    values: (name, labels = {}) => seriesIn(text(), name, labels).map(({ value }) => value),
  };
  await manager.create({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'team' } });
  return manager;
}
