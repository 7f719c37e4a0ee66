import { table } from '../../lib/cli/terminal.ts';

export const tally = { met: 0, missed: 0 };

/** The last two cells of a row that is only there to compare with. */
export const NO_TARGET = ['-', ''];

export function percentile(values: number[], rank: number): number {
  return Float64Array.from(values).sort()[Math.ceil((values.length * rank) / 100) - 1];
}

export function median(values: number[]): number {
  const sorted = Float64Array.from(values).sort();
  return (sorted[(values.length - 1) >> 1] + sorted[values.length >> 1]) / 2;
}

export function figure(value: number, digits = value >= 100 ? 0 : value >= 10 ? 1 : 2): string {
  return value.toLocaleString('en-US', { minimumFractionDigits: digits, maximumFractionDigits: digits });
}

export const whole = (value: number): string => figure(value, 0);

function verdict(target: string, met: boolean): string[] {
  tally[met ? 'met' : 'missed']++;
  return [target, met ? 'met' : 'MISSED'];
}

export const atLeast = (value: number, target: number): string[] => verdict(`>= ${target}`, value >= target);
export const atMost = (value: number, target: number): string[] => verdict(`<= ${target}`, value <= target);

/** Ten times the work may take ten times as long, and a fifth more for noise. */
export const linear = (growth: number): string[] => atMost(growth, 12);

/** Each row ends with its target and verdict, which are about the cell before them. */
export function show(title: string, heads: string[], rows: string[][]): void {
  const lines = table([...heads, 'target', ''], rows, '');
  console.log(`\n${title}\n${lines.map((line) => `  ${line}`).join('\n')}`);
}
