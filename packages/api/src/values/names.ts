const LABEL = '[a-z0-9]([-a-z0-9]*[a-z0-9])?';
const SUBDOMAIN = String.raw`${LABEL}(\.${LABEL})*`;
const NAME = '([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9]';

export const DNS_LABEL = new RegExp(`^${LABEL}$`);
export const DNS_SUBDOMAIN = new RegExp(`^${SUBDOMAIN}$`);
export const QUALIFIED_NAME = new RegExp(`^(${SUBDOMAIN}/)?(${NAME})$`);
const LABEL_VALUE = new RegExp(`^(${NAME})?$`);

/** What to tell a user whose text fails each check below. */
export const EXPECTED = {
  dnsLabel: 'must be at most 63 lower-case letters, digits or "-", with a letter or digit at each end',
  dnsSubdomain: 'must be at most 253 lower-case letters, digits, "-" or ".", with a letter or digit at each end',
  labelKey:
    'must be an optional domain and "/", then at most 63 letters, digits, "-", "_" or ".", with a letter or digit at each end',
  labelValue: 'must be at most 63 letters, digits, "-", "_" or ".", with a letter or digit at each end',
} as const;

export function isDnsLabel(text: string): boolean {
  return text.length <= 63 && DNS_LABEL.test(text);
}

export function isDnsSubdomain(text: string): boolean {
  return text.length <= 253 && DNS_SUBDOMAIN.test(text);
}

/** Also the form of resource names and of taint keys. */
export function isLabelKey(text: string): boolean {
  const slash = text.indexOf('/');
  return slash <= 253 && text.length - slash - 1 <= 63 && QUALIFIED_NAME.test(text);
}

export function isLabelValue(text: string): boolean {
  return text.length <= 63 && LABEL_VALUE.test(text);
}

/** A name such as `example.com/my-controller`. */
export function isDomainPrefixedPath(text: string): boolean {
  const [, domain = ''] = /^([^/]*)\/[\w/\-.~%!$&'()*+,;=:]+$/.exec(text) ?? [];
  return isDnsSubdomain(domain);
}
