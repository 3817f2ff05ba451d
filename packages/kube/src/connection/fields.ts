export const isMapping = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

/** Reads one mapping of a kubeconfig. A field of the wrong type throws, by name and without its value. */
export class Fields {
  readonly raw: Readonly<Record<string, unknown>>;
  readonly #name: string;

  constructor(value: unknown, name: string) {
    const raw = value ?? {};
    if (!isMapping(raw)) throw new Error(`${name} must be a mapping`);
    this.raw = raw;
    this.#name = name;
  }

  /** An empty text counts as none. */
  text(field: string): string | undefined {
    const value = this.raw[field] ?? '';
    if (typeof value !== 'string') throw new Error(`${field} of ${this.#name} must be text`);
    return value || undefined;
  }

  /** kubectl reads YAML 1.1, in which `yes` and `on` are true as well. */
  flag(field: string): boolean {
    const value = this.raw[field] ?? false;
    if (typeof value === 'boolean') return value;
    if (typeof value === 'string' && /^(?:y|yes|on|n|no|off)$/i.test(value)) return /^(?:y|on)/i.test(value);
    throw new Error(`${field} of ${this.#name} must be true or false`);
  }

  texts(field: string): string[] {
    const values = this.#list(field);
    if (values.every((value) => typeof value === 'string')) return values;
    throw new Error(`${field} of ${this.#name} must be a list of texts`);
  }

  mapping(field: string): Fields | undefined {
    return this.raw[field] ? new Fields(this.raw[field], `${field} of ${this.#name}`) : undefined;
  }

  mappings(field: string): Fields[] {
    return this.#list(field).map((value) => new Fields(value, `each entry in ${field} of ${this.#name}`));
  }

  #list(field: string): unknown[] {
    const value = this.raw[field] ?? [];
    if (!Array.isArray(value)) throw new Error(`${field} of ${this.#name} must be a list`);
    return value;
  }
}
