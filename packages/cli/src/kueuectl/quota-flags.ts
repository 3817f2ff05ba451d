import { InputError, Quantity } from '@sluice/api';

/** Each entry reads `flavor:cpu=9;memory=36Gi`. */
export interface QuotaFlags {
  nominalQuota?: string[];
  borrowingLimit?: string[];
  lendingLimit?: string[];
}

/** By flavor, and then by resource. */
type Amounts = Map<string, Map<string, string>>;

interface Group {
  coveredResources: string[];
  flavors: object[];
}

function parseAmounts(flag: string, entries: readonly string[] = []): Amounts {
  const amounts: Amounts = new Map();
  const refuse = (cause: string): never => {
    throw new InputError(`${flag}: ${cause}`);
  };
  for (const entry of entries) {
    const [, flavor = '', list = ''] =
      /^([^:=;\s]+)\s*:(.*=.*)$/.exec(entry) ?? refuse(`"${entry}" must have the form flavor:cpu=9;memory=36Gi`);
    const resources = amounts.get(flavor) ?? new Map<string, string>();
    amounts.set(flavor, resources);
    for (const pair of list.split(';').filter((text) => text.trim() !== '')) {
      const [, name = '', amount = ''] =
        /^\s*([^=\s]+)\s*=(.*)$/.exec(pair) ?? refuse(`"${pair}" must have the form resource=amount`);
      if (resources.has(name)) refuse(`${name} of flavor ${flavor} is given twice`);
      if (!Quantity.validate(amount.trim()))
        refuse(`${name} of flavor ${flavor}: "${amount}" must be a quantity such as 2, 500m or 1.5Gi`);
      resources.set(name, amount.trim());
    }
  }
  return amounts;
}

/** Flavors that have the same resources form one group, in the order in which they are given. */
export function resourceGroupsOf(flags: QuotaFlags): Group[] {
  const nominal = parseAmounts('--nominal-quota', flags.nominalQuota);
  const limitsOf = (flag: string, entries: string[] | undefined): Amounts => {
    const limits = parseAmounts(flag, entries);
    for (const [flavor, resources] of limits) {
      const stray = resources.keys().find((name) => !nominal.get(flavor)?.has(name));
      if (stray) throw new InputError(`${flag}: ${stray} of flavor ${flavor} has no --nominal-quota`);
    }
    return limits;
  };
  const borrowing = limitsOf('--borrowing-limit', flags.borrowingLimit);
  const lending = limitsOf('--lending-limit', flags.lendingLimit);

  const groups: Group[] = [];
  for (const [flavor, quotas] of nominal) {
    let group = groups.find(({ coveredResources }) => coveredResources.some((name) => quotas.has(name)));
    if (!group) groups.push((group = { coveredResources: [...quotas.keys()], flavors: [] }));
    const { coveredResources } = group;
    if (coveredResources.length !== quotas.size || !coveredResources.every((name) => quotas.has(name))) {
      const wanted = coveredResources.join(', ');
      throw new InputError(
        `--nominal-quota: flavor ${flavor} shares a resource with an earlier one, so it must have exactly ${wanted}`,
      );
    }
    const resources = coveredResources.map((name) => ({
      name,
      nominalQuota: quotas.get(name),
      borrowingLimit: borrowing.get(flavor)?.get(name),
      lendingLimit: lending.get(flavor)?.get(name),
    }));
    group.flavors.push({ name: flavor, resources });
  }
  return groups;
}
