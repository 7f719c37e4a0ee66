import { type CelFunc, type CelList, CelScalar, type CelValue, celFunc, celList, listType } from '@bufbuild/cel';
import { spend, spendTurn } from './budget.ts';

/** The library chains one list to the next for each item of a `map` or `filter`, which overflows the stack. */

const { BOOL, DYN } = CelScalar;
const LIST = listType(DYN);

const growing = new WeakMap<CelList, CelValue[]>();

export const loops: CelFunc[] = [
  celFunc('@turn', [BOOL], BOOL, (proceed) => {
    spendTurn();
    return proceed;
  }),
  celFunc('@collect', [], LIST, () => {
    const items: CelValue[] = [];
    const list = celList(items);
    growing.set(list, items);
    return list;
  }),
  celFunc('@append', [LIST, LIST], LIST, (list, more) => {
    growing.get(list)?.push(...more);
    return list;
  }),
  celFunc('_+_', [LIST, LIST], LIST, (left, right) => {
    spend(left.size + right.size);
    return [...left, ...right];
  }),
];
