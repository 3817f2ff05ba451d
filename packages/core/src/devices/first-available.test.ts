import { expect, test } from 'vitest';
import { DRIVER, DeviceCluster, claimTemplate, isModel, selecting } from '../../test/devices.ts';
import { flavor, podSet, queue, workload } from '../../test/manifests.ts';

const sources = [{ counter: { name: 'memory', driver: DRIVER, deviceSelector: { cel: { expression: 'true' } } } }];
const deviceClassMappings = [
  { name: 'example.com/gpus', deviceClassNames: ['big', 'small'] },
  { name: 'example.com/nics', deviceClassNames: ['nic'] },
  { name: 'example.com/memory', deviceClassNames: ['part'], sources },
];
const of = (deviceClassName, count = 2, rest = {}) => ({ deviceClassName, count, ...rest });

function submitted(firstAvailable) {
  const cluster = new DeviceCluster(
    { resources: { deviceClassMappings }, featureGates: { KueueDRAIntegrationPrioritizedList: true } },
    flavor('f'),
    queue('main', { f: { 'example.com/gpus': 8 } }),
    claimTemplate('t', { firstAvailable }),
  );
  const pod = { resourceClaims: [{ name: 'c', resourceClaimTemplateName: 't' }] };
  cluster.submit(workload('w', 'main', [podSet({}, { pod, count: 3 })]));
  return cluster;
}

test('alternatives are charged once, whether or not a device matches', () => {
  const cluster = submitted([of('big', 2, selecting(isModel('H100'))), of('small')]);
  expect(cluster.chargeOf('w')).toEqual({ 'example.com/gpus': '6' });
});

test.each([
  [of('small', 4), 'count: must be 2'],
  [of('nic'), 'deviceClassName: must be mapped to example.com/gpus'],
  [of('part'), 'deviceClassName: part is charged by amount'],
  [of('other'), 'deviceClassName: other is not in resources.deviceClassMappings'],
  [of('small', 2, { allocationMode: 'All' }), 'allocationMode: must be ExactCount'],
])('the alternative %j has no known charge', (second, cause) => {
  expect(submitted([of('big'), second]).why('w')).toEqual({
    reason: 'DRAResourcesUnresolved',
    message: expect.stringContaining(`requests[0].firstAvailable[1].${cause}`),
  });
});
