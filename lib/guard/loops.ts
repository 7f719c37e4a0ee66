import type { Key, Table } from '../aws/table.ts';
import { digest } from '../base/digest.ts';
import { canonicalJson, type Json, type JsonObject } from '../base/json.ts';
import { allEnded } from '../base/promises.ts';
import { Refusal } from '../contract/api/refusal.ts';
import type { Reply } from '../contract/api/replies/reply.ts';
import { type Caller, uniqueNameOf } from '../contract/principal.ts';
import type { Identity } from './identify.ts';

export type Loops = ReturnType<typeof openLoops>;

/** The results of one read within a task, and how many writes the task had made by then. */
export type Streak = { key: Key; writes: number; result?: string; repeats: number };

/**
 * A call that is within its task's cap. `hides` says that an earlier call of this caller in the task has hidden a
 * value.
 */
export type Entered = { streak?: Streak; hides: boolean };

const HINT_FROM = 2;
const REFUSE_FROM = 4;
// A loop is refused only for this long, so an agent that polls patiently still sees a change.
const COOL_DOWN_MS = 30_000;

const inADay = (): number => Math.ceil(Date.now() / 1000) + 86_400;

const taskOf = (caller: Caller, task_id: string): unknown[] => [
  caller.tenant,
  uniqueNameOf(caller),
  caller.user,
  task_id,
];
const counterOf = (task: unknown[]): Key => ({ pk: `task#${digest(canonicalJson(task))}` });

/** Stops an agent that goes round in circles. Only calls that name a task pay for it. */
export function openLoops(table: Table) {
  return {
    /**
     * Counts a call against its task's cap. For a read, it also gives the streak that the result will extend. The count
     * is taken back if `isStopped` turns out true, since the call then never got this far.
     */
    async enter(
      { principal, caller }: Identity,
      task_id: string,
      call: { write: boolean; read?: JsonObject },
      isStopped?: Promise<boolean>,
    ): Promise<Entered | Refusal> {
      const task = taskOf(caller, task_id);
      const key = call.read && { pk: `streak#${digest(canonicalJson([task, call.read]))}` };
      const cap = principal.calls_per_task;
      const values = { one: 1, writes: Number(call.write), cap, expires: inADay(), now: Date.now() / 1000 };
      const counting = { set: '#expires = :expires', add: '#calls :one, #writes :writes', values };
      const counter = counterOf(task);
      const [counted, last] = await allEnded([
        table.update(counter, { ...counting, if: 'attribute_not_exists(#calls) OR #calls < :cap AND #expires > :now' }),
        key && table.get(key),
      ]);
      const afresh = { set: '#expires = :expires, #calls = :one, #writes = :writes', if: '#expires <= :now', values };
      const state = counted ?? (await table.update(counter, afresh));
      if (!state) {
        const next = 'Stop, and tell the user what has been done and what is left.';
        return new Refusal('loop_detected', `This task has made its ${cap} calls.`, next).by('task');
      }
      if (await isStopped) {
        await table.update(counter, {
          add: '#calls :less, #writes :writes',
          values: { less: -1, writes: call.write ? -1 : 0 },
        });
      }
      const hides = state.hides === 1;
      if (!key) return { hides };
      const writes = state.writes as number;
      // A write since then may have changed the answer.
      if (last?.writes !== writes) return { hides, streak: { key, writes, repeats: 0 } };
      const repeats = last.repeats as number;
      const waitMs = (last.at as number) + COOL_DOWN_MS - Date.now();
      if (repeats < REFUSE_FROM || waitMs <= 0) {
        return { hides, streak: { key, writes, result: last.result as string, repeats } };
      }
      const retry_after_seconds = Math.ceil(waitMs / 1000);
      const summary = `This read has given the same result ${repeats} times in a row in this task.`;
      const next = `Use that result, try something else, or tell the user. To wait for a change, call again in ${retry_after_seconds} s.`;
      return new Refusal('loop_detected', summary, next, { retry_after_seconds }).by(`repeats/${repeats}`);
    },

    /**
     * Flags a task as having hidden values. The flag is on the counter, which each call reads anyway, so other tasks
     * are spared a read.
     */
    async markHiding(caller: Caller, task_id: string): Promise<void> {
      const values = { one: 1, expires: inADay() };
      await table.update(counterOf(taskOf(caller, task_id)), {
        set: '#hides = :one, #expires = if_not_exists(#expires, :expires)',
        values,
      });
    },

    /** Notes a read's result, and gives a hint if it is the same as before. */
    async leave(
      { key, writes, result: before, repeats }: Streak,
      reply: Reply,
      output?: Json,
    ): Promise<string | undefined> {
      if (reply.replayed || (reply.status !== 'succeeded' && reply.status !== 'failed')) return undefined;
      const result = digest(canonicalJson([reply.error?.code, output ?? reply.output]));
      const values = {
        result,
        writes,
        repeats: result === before ? repeats + 1 : 1,
        at: Date.now(),
        expires: inADay(),
      };
      const set = '#result = :result, #writes = :writes, #repeats = :repeats, #at = :at, #expires = :expires';
      await table.update(key, { set, values });
      if (values.repeats < HINT_FROM) return undefined;
      return `This read has now given the same result ${values.repeats} times. Do not repeat it: use the result, or do something else.`;
    },
  };
}
