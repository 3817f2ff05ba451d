import { InputError, type Taint, type Toleration } from '@sluice/api';

const FORM = /^([^=:]*)(?:=([^=:]*))?(?::(NoSchedule|PreferNoSchedule|NoExecute))?$/;
const EFFECTS = 'with the effect NoSchedule, PreferNoSchedule or NoExecute';

export function taintOf(text: string): Taint {
  const [, key, value, effect] = FORM.exec(text) ?? [];
  if (key && effect) return { key, value: value || undefined, effect } as Taint;
  throw new InputError(`--node-taints: "${text}" must have the form key[=value]:effect, ${EFFECTS}`);
}

/** A toleration without a value matches any value, and one without a key matches every taint of its effect. */
export function tolerationOf(text: string): Toleration {
  const [, key, value, effect] = FORM.exec(text) ?? [];
  if (key || (effect && !value)) {
    const operator = value ? 'Equal' : 'Exists';
    return { key: key || undefined, operator, value: value || undefined, effect } as Toleration;
  }
  throw new InputError(`--tolerations: "${text}" must have the form key[=value][:effect] or :effect, ${EFFECTS}`);
}
