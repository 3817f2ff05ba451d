import type { Dice } from './dice.ts';

/** The chance of each fault that strikes a manager, where it can happen. */
const managerRates = {
  /** A request or a batch of watch events takes seconds. */
  delay: 0.1,
  /** A watch falls far behind. */
  staleWatch: 0.05,
  cutWatch: 0.03,
  /** A watch stays open and says nothing more. */
  halfOpenWatch: 0.01,
  /** A watch or a paged list gets a 410. */
  expiredVersion: 0.05,
  lostRequest: 0.05,
  lostResponse: 0.05,
  /** The client gives up, and the write is stored afterwards. */
  lateCommit: 0.06,
  conflict: 0.05,
  refusal: 0.03,
  throttle: 0.03,
  /** The manager is killed once one of its writes is stored. */
  crash: 0.02,
  /** The leader is asked to stop. */
  handover: 0.15,
};

const rates = {
  ...managerRates,
  /** A deleted Pod takes up to twice its grace period to stop. */
  slowStop: 0.3,
  /** A deleted Pod does not stop at all, as on a dead node. */
  deadKubelet: 0.03,
  /** An operator acts on what it read up to 25 s before. */
  stalledOperator: 0.03,
};

export type Fault = keyof typeof rates;
export const allFaults = Object.keys(rates) as Fault[];

/** Each run has its own mix. With every fault on at once, they would mask each other. */
export class Faults {
  isOn = true;
  readonly struck = new Set<Fault>();
  readonly #dice: Dice;
  readonly #rates: Map<Fault, number>;

  constructor(dice: Dice) {
    this.#dice = dice;
    // A manager that is spared sees everything at once, and so can be held to more. Its operators are slow instead.
    const isSpared = dice.chance(0.2);
    const factorsOf = (fault: Fault) => {
      if (isSpared && fault in managerRates) return [0];
      if (isSpared && fault === 'stalledOperator') return [3, 8];
      return fault === 'slowStop' ? [1, 3] : [0, 0, 1, 3];
    };
    this.#rates = new Map(allFaults.map((fault) => [fault, rates[fault] * dice.pick(factorsOf(fault))]));
  }

  get haveStruckManager(): boolean {
    return this.struck.values().some((fault) => fault in managerRates);
  }

  strikes(fault: Fault): boolean {
    const strikes = this.isOn && this.#dice.chance(this.#rates.get(fault) ?? 0);
    if (strikes) this.struck.add(fault);
    return strikes;
  }
}
