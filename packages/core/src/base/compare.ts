export const ascending = <T extends number | string>(a: T, b: T): number => (a < b ? -1 : a > b ? 1 : 0);

export const trueFirst = (a: boolean, b: boolean): number => Number(b) - Number(a);
