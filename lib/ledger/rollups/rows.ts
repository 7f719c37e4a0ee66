import type { Status } from '../../contract/api/status.ts';
import type { Requirement } from '../../contract/catalog/entry.ts';
import type { Action } from '../action.ts';
import type { Halt } from '../flow.ts';

/** What actions are counted by, and all that decides who may see them. A call of a made-up ability has no entry. */
export type Subject = { entry?: Requirement; approval_permission?: string };

/** A status, and its error code if it has one. */
export type StatusKey = Status | `${Status} ${string}`;

/** `times` counts actions by the bin of their duration. The row that is `folded` sums all rows past `MOST_ROWS`. */
export type Row = Subject & { counts: Record<string, number>; times: Record<number, number>; folded?: true };

/** One action to count, or to move from what it `was` counted as. */
export type Count = { subject: Subject; was?: StatusKey; is: StatusKey; ms?: number };

const MOST_ROWS = 1000;
/** Each bin is this much wider than the last, which keeps a percentile within 10%. */
const BIN_GROWTH = 1.15;

const STOPPED_AS: Partial<Record<Halt['cause'], Status>> = {
  cancel: 'cancelled',
  rejection: 'rejected',
  expiry: 'expired',
};

/**
 * The status and error code under which an action is counted. What a person asks for is no failure: a workflow that is
 * undone stays a success, as any other write does, and one that is cancelled is that, even if it had steps to undo.
 */
export function countedAs({ status, result, flow }: Action): { status: Status; code?: string } {
  const cause = flow?.halt?.cause;
  if (cause === 'undo') return { status: 'succeeded' };
  return { status: (status === 'compensated' && cause && STOPPED_AS[cause]) || status, code: result.error?.code };
}

/** A look-up is in the ledger only when its output was large, and would be counted only then. */
export function isCounted({ origin }: Action): boolean {
  return origin?.kind !== 'lookup';
}

export function statusKeyOf(action: Action): StatusKey {
  const { status, code } = countedAs(action);
  return code ? `${status} ${code}` : status;
}

export function countOf(action: Action, was?: StatusKey): Count {
  const { entry, approval_permission, finished_at } = action;
  const subject: Subject = {
    entry: entry && {
      ability_id: entry.ability_id,
      namespace: entry.namespace,
      effect: entry.effect,
      permission: entry.permission,
    },
    approval_permission,
  };
  const timed = finished_at !== undefined && action.attempts > 0 && !action.flow && !action.decisions && !action.run_at;
  return { subject, was, is: statusKeyOf(action), ms: timed ? finished_at - action.created_at : undefined };
}

const keyOf = ({ entry, approval_permission }: Subject): string => JSON.stringify([entry, approval_permission]);

export function add(counts: Record<string, number>, key: string | number, amount: number): void {
  counts[key] = (counts[key] ?? 0) + amount;
  if (counts[key] === 0) delete counts[key];
}

export function totalOf(counts: Record<string, number>): number {
  return Object.values(counts).reduce((sum, count) => sum + count, 0);
}

/** The counts of all the rows as one. */
export function merge(rows: Row[]): Row {
  const merged: Row = { counts: {}, times: {} };
  for (const { counts, times } of rows) {
    for (const [statusKey, count] of Object.entries(counts)) add(merged.counts, statusKey, count);
    for (const [bin, count] of Object.entries(times)) add(merged.times, bin, count);
  }
  return merged;
}

/** The rows with the counts added, busiest first. Past the most, the quietest are folded into one. It reuses `rows`. */
export function tally(rows: Row[], counts: Count[]): Row[] {
  const rest = rows.find(({ folded }) => folded) ?? merge([]);
  const named = new Map(rows.filter((row) => row !== rest).map((row) => [keyOf(row), row]));
  for (const { subject, was, is, ms } of counts) {
    const key = keyOf(subject);
    const row = named.get(key) ?? { ...subject, counts: {}, times: {} };
    named.set(key, row);
    if (was) add((row.counts[was] ? row : rest).counts, was, -1);
    add(row.counts, is, 1);
    if (ms !== undefined) add(row.times, Math.round(Math.log(Math.max(ms, 1)) / Math.log(BIN_GROWTH)), 1);
  }
  const sorted = [...named.values()].sort((a, b) => totalOf(b.counts) - totalOf(a.counts));
  const folded: Row = { ...merge([rest, ...sorted.splice(MOST_ROWS)]), folded: true };
  return totalOf(folded.counts) > 0 ? [...sorted, folded] : sorted;
}

/** The duration that this share of the timed actions stayed within. */
export function percentileOf({ times }: Row, share: number): number | undefined {
  let left = Math.ceil(totalOf(times) * share);
  // Whole numbers as keys come in ascending order.
  for (const [bin, count] of Object.entries(times)) {
    left -= count;
    if (left <= 0) return Math.round(BIN_GROWTH ** Number(bin));
  }
  return undefined;
}
