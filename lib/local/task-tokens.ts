import { randomUUID } from 'node:crypto';
import { serviceError } from './aws-front.ts';
import type { Perform } from './interpreter.ts';
import type { Invoke } from './lambda.ts';

type Parameters = { Payload: Record<string, unknown> };
type Waiter = { resolve(output: unknown): void; reject(error: unknown): void };

/** `lambda:invoke.waitForTaskToken`, which the interpreter lacks. */
export function openTaskTokens() {
  const waiters = new Map<string, Waiter>();
  const functions: Invoke<never, unknown>[] = [];
  /** Invocations that wait for a function to be attached, as after a restart. */
  const held: (() => void)[] = [];
  // The interpreter's context is the same for every task, so it holds this in place of a token.
  const placeholder = randomUUID();
  let turn = 0;

  function take(token: string): Waiter {
    const waiter = waiters.get(token);
    if (!waiter) throw serviceError('TaskTimedOut', 'The task of this token is over.');
    waiters.delete(token);
    return waiter;
  }

  const perform: Perform = (parameters, over) =>
    new Promise((resolve, reject) => {
      const token = randomUUID();
      const fields = Object.entries((parameters as Parameters).Payload);
      const payload = Object.fromEntries(fields.map(([key, value]) => [key, value === placeholder ? token : value]));
      const fail = (error: unknown): void => {
        waiters.delete(token);
        reject(error);
      };
      const invoke = (): void => {
        if (!waiters.has(token)) return;
        const handler = functions[turn++ % functions.length];
        if (handler) handler(payload as never).catch(fail);
        else held.push(invoke);
      };
      waiters.set(token, { resolve, reject });
      over.addEventListener('abort', () => fail(over.reason));
      invoke();
    });

  return {
    context: { Task: { Token: placeholder } },
    perform,
    succeed: (token: string, output: unknown): void => take(token).resolve(output),
    fail: (token: string, name: string): void => take(token).reject(Object.assign(new Error(name), { name })),

    /** Adds an instance of the step function. They take tasks in turn. Gives the function that removes it. */
    attach(handler: Invoke<never, unknown>): () => void {
      functions.push(handler);
      for (const invoke of held.splice(0)) invoke();
      return () => {
        if (functions.includes(handler)) functions.splice(functions.indexOf(handler), 1);
      };
    },
  };
}
