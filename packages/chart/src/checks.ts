import { configurationSchema, gates, gatesNeededBy, type GateName } from '@sluice/api';
import { BUNDLED, populatorSchema } from '@sluice/cli/install';

interface Container {
  resources: object;
}

interface Values {
  controllerManager: { manager: Container };
  dashboard: Container;
  populator: Container;
}

/** What the templates check values against: the manager's schema and gates, and the defaults that Helm hides from them. */
export function checks({ controllerManager, dashboard, populator }: Values): object {
  const gateTable = (Object.keys(gates) as GateName[]).map((name): [string, object] => [
    name,
    { default: gates[name].default, isFixed: gates[name].otherValue === 'refused', needs: gatesNeededBy(name) },
  ]);
  return {
    schema: configurationSchema(),
    populatorSchema: populatorSchema(),
    gates: Object.fromEntries(gateTable),
    gateOfIntegration: Object.fromEntries(
      Object.entries(BUNDLED).flatMap(([name, { gate }]) => (gate ? [[name, gate]] : [])),
    ),
    resources: {
      'controllerManager.manager': controllerManager.manager.resources,
      dashboard: dashboard.resources,
      populator: populator.resources,
    },
  };
}
