import { z } from 'zod';
import { atomicList, int64, rules, time } from '../schema/fields.ts';

export const Taint = z.object({
  key: z.string().describe('The key of the taint.'),
  value: z.string().optional().describe('The value of the taint.'),
  effect: z.string().describe('NoSchedule, PreferNoSchedule or NoExecute.'),
  timeAdded: time.optional().describe('When the taint was put on the node.'),
});
export type Taint = z.infer<typeof Taint>;

export const Toleration = z.object({
  key: z.string().optional().describe('The key of the taints to tolerate. Without one, every key matches.'),
  operator: z.string().optional().describe('Equal, the default, compares the value. Exists matches any value.'),
  value: z.string().optional().describe('The value that Equal compares with.'),
  effect: z.string().optional().describe('The effect to tolerate. Without one, every effect matches.'),
  tolerationSeconds: int64.optional().describe('How long a Pod may stay after a NoExecute taint appears.'),
});
export type Toleration = z.infer<typeof Toleration>;

const EFFECT_MESSAGE = 'effect must be NoSchedule, PreferNoSchedule or NoExecute';
const EFFECT_IS_KNOWN = "self.effect in ['NoSchedule', 'PreferNoSchedule', 'NoExecute']";
const OPERATOR_IS_EXISTS = "has(self.operator) && self.operator == 'Exists'";

export const taintList = atomicList(Taint.meta(rules({ [EFFECT_MESSAGE]: EFFECT_IS_KNOWN }))).max(8);

export const tolerationList = atomicList(
  Toleration.meta(
    rules({
      'operator must be Equal or Exists': "!has(self.operator) || self.operator in ['Equal', 'Exists']",
      'operator must be Exists when there is no key': `has(self.key) || (${OPERATOR_IS_EXISTS})`,
      'value must be left out when operator is Exists': `!has(self.value) || !(${OPERATOR_IS_EXISTS})`,
      [EFFECT_MESSAGE]: `!has(self.effect) || ${EFFECT_IS_KNOWN}`,
      'effect must be NoExecute when tolerationSeconds is set':
        "!has(self.tolerationSeconds) || (has(self.effect) && self.effect == 'NoExecute')",
    }),
  ),
).max(8);

/** Whether any of the tolerations matches the taint. */
export function tolerates(tolerations: readonly Toleration[] | undefined, taint: Taint): boolean {
  return (tolerations ?? []).some(({ key, operator, value = '', effect }) => {
    if ((effect && effect !== taint.effect) || (key && key !== taint.key)) return false;
    return operator === 'Exists' || ((!operator || operator === 'Equal') && value === (taint.value ?? ''));
  });
}
