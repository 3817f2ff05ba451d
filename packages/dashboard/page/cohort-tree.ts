// The trees of Cohorts, with who borrows and who lends.
import type { Account, ClusterQueueRow, CohortRow } from '../src/protocol.ts';

export interface Balance {
  readonly flavor: string;
  readonly resource: string;
  /** For a Cohort, these two are those of its whole subtree. */
  nominal: number;
  used: number;
  /** The idle quota that it does not keep to itself. */
  idle: number;
  /** How much of that others use. */
  lent: number;
}

export interface Branch {
  readonly name: string;
  /** Absent for a Cohort. */
  readonly queue?: ClusterQueueRow;
  readonly children: readonly Branch[];
  readonly balances: ReadonlyMap<string, Balance>;
  readonly pending: number;
  readonly admitted: number;
}

export const pairOf = ({ flavor, resource }: Pick<Account, 'flavor' | 'resource'>): string => `${flavor} ${resource}`;

export const borrowedBy = ({ used, nominal }: Balance): number => Math.max(0, used - nominal);

const sum = <T>(items: readonly T[], amountOf: (item: T) => number): number =>
  items.reduce((total, item) => total + amountOf(item), 0);

/** Cohorts first. A Cohort under a cycle is shown as a root, with the rest of the cycle below it. */
export function forestOf(queues: Iterable<ClusterQueueRow>, cohorts: ReadonlyMap<string, CohortRow>): Branch[] {
  const members = Map.groupBy(queues, ({ cohort }) => cohort);
  const named = [...members.keys(), ...cohorts.keys(), ...cohorts.values().map(({ parent }) => parent)];
  const unplaced = new Set(named.filter((name) => name !== undefined).sort());
  const below = Map.groupBy(unplaced, (name) => cohorts.get(name)?.parent);

  function childrenOf(parent: string | undefined): Branch[] {
    const branches = (below.get(parent) ?? []).filter((name) => unplaced.has(name)).map(cohortBranch);
    const leaves = (members.get(parent) ?? []).toSorted((a, b) =>
      a.name.localeCompare(b.name, 'en', { numeric: true }),
    );
    return [
      ...branches,
      ...leaves.map((queue) => ({ ...queue, queue, children: [], balances: balancesOf(queue.accounts, []) })),
    ];
  }

  function cohortBranch(name: string): Branch {
    unplaced.delete(name);
    const children = childrenOf(name);
    const balances = balancesOf(cohorts.get(name)?.accounts ?? [], children);
    return {
      name,
      children,
      balances,
      pending: sum(children, (child) => child.pending),
      admitted: sum(children, (child) => child.admitted),
    };
  }

  const roots = childrenOf(undefined);
  for (const name of unplaced) roots.push(cohortBranch(name));
  for (const root of roots) shareOutLoans(root, cohorts);
  return roots;
}

function balancesOf(accounts: readonly Account[], children: readonly Branch[]): Map<string, Balance> {
  const balances = new Map<string, Balance>();
  for (const part of [...accounts, ...children.flatMap((child) => [...child.balances.values()])]) {
    const { flavor, resource, nominal, used } = balances.get(pairOf(part)) ?? { ...part, nominal: 0, used: 0 };
    balances.set(pairOf(part), {
      flavor,
      resource,
      nominal: nominal + part.nominal,
      used: used + part.used,
      idle: 0,
      lent: 0,
    });
  }
  for (const [pair, balance] of balances) {
    const limit = accounts.find((account) => pairOf(account) === pair)?.lendingLimit ?? Infinity;
    balance.idle = Math.max(0, Math.min(balance.nominal - balance.used, limit));
  }
  return balances;
}

/**
 * The scheduler does not say whose quota a borrower uses. So a loan counts against the Cohort's own quota first, and
 * then against its members in proportion to what each leaves idle.
 */
function shareOutLoans({ name, children, balances }: Branch, cohorts: ReadonlyMap<string, CohortRow>): void {
  for (const [pair, { lent }] of children.length > 0 ? balances : []) {
    const parts = children.flatMap((child) => child.balances.get(pair) ?? []);
    const own = cohorts.get(name)?.accounts.find((account) => pairOf(account) === pair)?.nominal ?? 0;
    const [wanted, idle] = [sum(parts, borrowedBy) + lent - own, sum(parts, (part) => part.idle)];
    if (wanted > 0 && idle > 0) for (const part of parts) part.lent = part.idle * Math.min(1, wanted / idle);
  }
  for (const child of children) shareOutLoans(child, cohorts);
}

export const allIn = (branches: readonly Branch[]): Branch[] =>
  branches.flatMap((branch) => [branch, ...allIn(branch.children)]);

/** Each pair over all the trees. */
export const totalsOf = (roots: readonly Branch[]): Map<string, Balance> => balancesOf([], roots);
