import { hash } from 'node:crypto';

/** How often each fault strikes at a storm of 1, out of the occasions on which it could. */
export const FAULTS = {
  'crash before a write': 0.012,
  'crash after a write': 0.012,
  'crash after sending': 0.04,
  'request fails': 0.02,
  'reply lost': 0.05,
  'write delayed': 0.02,
  'storage outage': 0.015,
  'instance stalls': 0.025,
  'index lags': 0.3,
  'message lost': 0.15,
  'message doubled': 0.25,
  'message late': 0.15,
  'sender stalls': 0.25,
};

export type Fault = keyof typeof FAULTS;
export type Chance = ReturnType<typeof openChance>;

/** Every choice of a run, from its seed. `saw` is told of each fault that strikes. */
export function openChance(seed: number, faults: Fault[], storm: number, saw: (what: string) => void) {
  let draws = 0;
  const hex = () => hash('md5', `${seed}/${draws++}`, 'hex');
  const fraction = () => Number.parseInt(hex().slice(0, 8), 16) / 2 ** 32;
  let calm = false;

  return {
    uuid: () => hex().replace(/(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-'),
    between: (least: number, most: number) => least + Math.floor(fraction() * (most - least + 1)),
    pick: <T>(choices: readonly T[]) => choices[Math.floor(fraction() * choices.length)],
    strikes(fault: Fault) {
      const struck = !calm && faults.includes(fault) && fraction() < FAULTS[fault] * storm;
      if (struck) saw(fault);
      return struck;
    },
    calmDown() {
      calm = true;
    },
  };
}
