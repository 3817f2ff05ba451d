// Stands in for spark-submit and the driver, which need a JVM: it makes the Pods that its --conf arguments describe.
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';

const conf = Object.fromEntries(
  process.argv.filter((_, i) => process.argv[i - 1] === '--conf').map((pair) => pair.split(/=(.*)/s)),
);
const under = (prefix) =>
  Object.fromEntries(
    Object.entries(conf)
      .filter(([name]) => name.startsWith(prefix))
      .map(([name, value]) => [name.slice(prefix.length), value]),
  );
const kubectl = (args, input) => JSON.parse(execFileSync('kubectl', [...args, '--output=json'], { input }));

/** A role's template file is a Pod with no kind. */
function templateOf(role) {
  const file = conf[`spark.kubernetes.${role}.podTemplateFile`];
  const text = `apiVersion: v1\nkind: Pod\n${file ? readFileSync(file, 'utf8') : ''}`;
  return kubectl(
    ['patch', '--local', '--type=merge', '--patch={"metadata":{"name":"template"}}', '--filename=-'],
    text,
  );
}

function podOf(role, { metadata, spec, ...type }, name, labels, owners = metadata.ownerReferences) {
  const own = (field) => under(`spark.kubernetes.${role}.${field}.`);
  const cpu = conf[`spark.kubernetes.${role}.request.cores`] ?? conf[`spark.${role}.cores`] ?? 1;
  return {
    ...type,
    metadata: {
      name,
      namespace: conf['spark.kubernetes.namespace'],
      labels: { ...metadata.labels, ...own('label'), 'spark-role': role, ...labels },
      annotations: { ...metadata.annotations, ...own('annotation') },
      ownerReferences: owners,
    },
    spec: {
      ...spec,
      restartPolicy: 'Never',
      nodeSelector: { ...spec?.nodeSelector, ...under('spark.kubernetes.node.selector.') },
      containers: [
        { name: `spark-kubernetes-${role}`, image: 'example.invalid/spark', resources: { requests: { cpu } } },
      ],
    },
  };
}

const create = (object) => kubectl(['create', '--filename=-'], JSON.stringify(object));
const [driverTemplate, executorTemplate] = ['driver', 'executor'].map(templateOf);
const { name, uid } = create(podOf('driver', driverTemplate, conf['spark.kubernetes.driver.pod.name'])).metadata;
const owners = [{ apiVersion: 'v1', kind: 'Pod', name, uid, controller: true }];
for (let id = 1; id <= Number(conf['spark.executor.instances'] ?? 2); id++) {
  create(podOf('executor', executorTemplate, `exec-${uid.slice(0, 8)}-${id}`, { 'spark-exec-id': `${id}` }, owners));
}
