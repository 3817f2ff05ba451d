// Who borrows and who lends in the trees of Cohorts. It imports nothing, so that the dashboard's page can run it too.

/** Amounts are in thousandths for `cpu`, and in whole units for the rest. */
export interface OwnQuota {
  readonly flavor: string;
  readonly resource: string;
  readonly nominal: bigint;
  readonly used: bigint;
  readonly borrowingLimit?: bigint;
  readonly lendingLimit?: bigint;
}

export interface Member {
  readonly kind: 'Cohort' | 'ClusterQueue';
  readonly name: string;
  readonly parent?: string;
  readonly quotas: readonly OwnQuota[];
}

/** A Cohort's `quota` and `used` are those of its whole subtree. */
export interface QuotaUsage<Amount = bigint> {
  readonly flavor: string;
  readonly resource: string;
  readonly quota: Amount;
  readonly used: Amount;
  /** What it uses of the quota of others. */
  readonly borrowed: Amount;
  /** What others use of its quota. */
  readonly lent: Amount;
  /** What it uses that nobody lends it, as after a cut in quota. */
  readonly over: Amount;
}

export interface LimitedUsage extends QuotaUsage, Pick<OwnQuota, 'borrowingLimit' | 'lendingLimit'> {
  /** What is idle, but kept from others by a lending limit here or below. */
  readonly kept: bigint;
}

export interface QuotaTree extends Omit<Member, 'quotas'> {
  readonly usage: readonly LimitedUsage[];
  readonly children: readonly QuotaTree[];
}

/** One resource of one flavor, in one member. */
interface Cell {
  readonly own: OwnQuota;
  readonly below: readonly Cell[];
  readonly quota: bigint;
  readonly used: bigint;
  /** What it lends to its parent's pool, and what it draws from that. */
  readonly offered: bigint;
  readonly drawn: bigint;
  /** What it takes from its parent's pool beyond its own part, and what it leaves of that part. */
  readonly excess: bigint;
  readonly idle: bigint;
  readonly kept: bigint;
  borrowed: bigint;
  lent: bigint;
}

interface Node {
  readonly member: Member;
  readonly cells: ReadonlyMap<string, Cell>;
  readonly children: readonly Node[];
}

/** Far beyond what the scheduler takes. Deeper Cohorts become further roots. */
const DEEPEST = 200;
const COLLATOR = new Intl.Collator('en', { numeric: true });

const positive = (amount: bigint): bigint => (amount > 0n ? amount : 0n);
const least = (a: bigint, b = a): bigint => (a < b ? a : b);
const total = <T>(items: readonly T[], amountOf: (item: T) => bigint): bigint =>
  items.reduce((sum, item) => sum + amountOf(item), 0n);
const idOf = ({ flavor, resource }: OwnQuota): string => `${flavor} ${resource}`;

/** Each level is in order of name. Cohorts whose parents form a cycle have no root, and start from the first of them. */
export function quotaTreesOf(members: readonly Member[]): QuotaTree[] {
  const cohorts = new Set(members.filter(({ kind }) => kind === 'Cohort').map(({ name }) => name));
  // A Cohort need not exist to be named.
  const implied = new Set(members.flatMap(({ parent }) => parent || [])).difference(cohorts);
  const all = [...members, ...Array.from(implied, (name): Member => ({ kind: 'Cohort', name, quotas: [] }))];
  all.sort((a, b) => COLLATOR.compare(a.name, b.name));
  const childrenOf = Map.groupBy(all, ({ parent }) => parent || undefined);

  const placed = new Set<Member>();
  const build = (member: Member, depth: number): Node[] => {
    if (placed.has(member) || depth > DEEPEST) return [];
    placed.add(member);
    const below = member.kind === 'Cohort' ? childrenOf.get(member.name) : undefined;
    const children = below?.flatMap((child) => build(child, depth + 1)) ?? [];
    return [{ member, children, cells: cellsOf(member, children) }];
  };
  const starts = [...(childrenOf.get(undefined) ?? []), ...all.filter(({ kind }) => kind === 'Cohort'), ...all];
  const roots = starts.flatMap((member) => build(member, 0));
  for (const root of roots) root.cells.forEach(settleLoans);
  return roots.map(treeOf);
}

function cellsOf({ quotas }: Member, children: readonly Node[]): Map<string, Cell> {
  const belowAt = Map.groupBy(
    children.flatMap(({ cells }) => [...cells.values()]),
    ({ own }) => idOf(own),
  );
  const owns = new Map(quotas.map((own) => [idOf(own), own]));
  for (const [id, [first]] of belowAt) {
    if (first && !owns.has(id))
      owns.set(id, { flavor: first.own.flavor, resource: first.own.resource, nominal: 0n, used: 0n });
  }
  return new Map(owns.entries().map(([id, own]) => [id, cellOf(own, belowAt.get(id) ?? [])]));
}

function cellOf(own: OwnQuota, below: readonly Cell[]): Cell {
  const pool = own.nominal + total(below, ({ offered }) => offered);
  const offered = least(pool, own.lendingLimit);
  const beyondKept = own.used + total(below, (cell) => cell.drawn) - (pool - offered);
  const drawn = positive(beyondKept);
  return {
    own,
    below,
    quota: own.nominal + total(below, ({ quota }) => quota),
    used: own.used + total(below, ({ used }) => used),
    offered,
    drawn,
    excess: positive(drawn - offered),
    idle: positive(offered - drawn),
    kept: positive(-beyondKept) + total(below, ({ kept }) => kept),
    borrowed: 0n,
    lent: 0n,
  };
}

/**
 * The scheduler does not say whose quota a borrower uses. So borrowing counts against the Cohort's own quota first, and
 * then against its members in proportion to what each leaves idle.
 */
function settleLoans({ own, below, borrowed, lent }: Cell): void {
  const [wanted, idle] = [total(below, (cell) => cell.excess), total(below, (cell) => cell.idle)];
  const granted = least(wanted, own.nominal + idle + borrowed);
  for (const [cell, part] of divide(granted, below, 'excess')) cell.borrowed = part;
  for (const [cell, part] of divide(least(idle, positive(wanted + lent - own.nominal)), below, 'idle'))
    cell.lent = part;
  below.forEach(settleLoans);
}

/** In whole parts that add up to the amount, none larger than its weight. */
function* divide(amount: bigint, cells: readonly Cell[], weight: 'excess' | 'idle'): Iterable<[Cell, bigint]> {
  let [rest, weights] = [amount, total(cells, (cell) => cell[weight])];
  for (const cell of cells.filter((each) => each[weight] > 0n)) {
    const part = (2n * rest * cell[weight] + weights) / (2n * weights);
    yield [cell, part];
    rest -= part;
    weights -= cell[weight];
  }
}

function treeOf({ member: { kind, name, parent }, cells, children }: Node): QuotaTree {
  const usage = Array.from(cells.values(), ({ own, quota, used, excess, lent, kept, ...cell }): LimitedUsage => {
    const { flavor, resource, borrowingLimit, lendingLimit } = own;
    const borrowed = least(cell.borrowed, borrowingLimit);
    return {
      flavor,
      resource,
      quota,
      used,
      borrowed,
      lent,
      over: excess - borrowed,
      kept,
      borrowingLimit,
      lendingLimit,
    };
  });
  return { kind, name, parent, usage, children: children.map(treeOf) };
}
