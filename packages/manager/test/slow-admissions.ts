// A manager on the API server in memory, with some admissions sent by the test.
import { batchJob } from '@sluice/adapter-batch-job';
import { defaultConfiguration, holdsQuota, Keys, kinds } from '@sluice/api';
import { silentLog } from '@sluice/kube';

import { flavor, namespace, queue } from '../../core/test/manifests.ts';
import { Controller } from '../src/controller.ts';
import { Metrics } from '../src/metrics/metrics.ts';
import { batchJobs, Cluster, Network, Operator, seriesIn } from './cluster/index.ts';

export const QUOTA = 40;
export const PRIORITY = 'kueue.x-k8s.io/priority-class';
const urgent = {
  apiVersion: kinds.Workload.apiVersion,
  kind: 'WorkloadPriorityClass',
  metadata: { name: 'urgent' },
  value: 9,
};

export const job = (name, queueName, labels = {}) => ({
  apiVersion: 'batch/v1',
  kind: 'Job',
  metadata: { name, labels: { [Keys.queueName]: queueName, ...labels } },
  spec: {
    suspend: true,
    template: {
      spec: { restartPolicy: 'Never', containers: [{ name: 'main', resources: { requests: { cpu: '1' } } }] },
    },
  },
});
export const jobs = (count, prefix, queueName, labels?) =>
  Array.from({ length: count }, (_, index) => job(`${prefix}-${index}`, queueName, labels));

/** Queues `a` and `b` share no cohort. `onAdmission` takes over sending the admissions of the `first` jobs. */
export async function start({ onAdmission = (send, _timeline) => send() } = {}) {
  const cluster = new Cluster(1);
  const { store, timeline, dice } = cluster;
  new Operator(cluster, batchJobs);
  cluster.faults.isOn = cluster.kubelets.podsMayEnd = false;
  const network = new Network(cluster, () => {});
  const errors = [];
  const controller = new Controller({
    configuration: defaultConfiguration(),
    adapters: [batchJob],
    transport: {
      request(request) {
        const send = () => network.request(request);
        return request.body?.status?.admission && request.path.includes('first') ? onAdmission(send, timeline) : send();
      },
      watch: (request) => network.watch(request),
    },
    clock: timeline.clockWhile(() => true),
    random: dice.random,
    log: { ...silentLog, error: (message, fields) => errors.push({ message, ...fields }) },
  });
  const metrics = new Metrics(controller.runtime);
  void controller.lead();

  const holding = (name) =>
    store.list('workloads').filter((one) => holdsQuota(one) && one.status.admission.clusterQueue === name);
  let mostHeld = 0;
  const everAdmitted = new Set();
  store.listeners.add(({ plural, after }) => {
    if (plural !== 'workloads' || !holdsQuota(after)) return;
    everAdmitted.add(after.metadata.name);
    mostHeld = Math.max(mostHeld, holding(after.status.admission.clusterQueue).length);
  });
  function wait(seconds) {
    const end = timeline.elapsed + seconds * 1000;
    return timeline.runUntil(() => end);
  }
  function create(...objects) {
    for (const object of objects.flat()) {
      const { plural, namespaced } = kinds[object.kind] ?? batchJob.kind;
      store.create(plural, { ...object, metadata: { ...object.metadata, ...(namespaced && { namespace: 'team' }) } });
    }
  }
  create(namespace('team'), flavor('f'), urgent, queue('a', { f: { cpu: QUOTA } }), queue('b', { f: { cpu: QUOTA } }));
  await wait(2);
  const series = (name) => seriesIn(metrics.scrape('standalone').toString(), name, {});
  return {
    store,
    create,
    wait,
    errors,
    everAdmitted,
    holding,
    runtime: controller.runtime,
    mostHeld: () => mostHeld,
    faults: () => series('sluice_scheduler_faults_total')[0].value,
    held: () => series('sluice_cluster_queue_held_after_fault').map(({ labels }) => labels.cluster_queue),
  };
}

export const after = (timeline, ms) => new Promise((resolve) => timeline.after(ms, resolve));
