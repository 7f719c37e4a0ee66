import { setMaxListeners } from 'node:events';
import { StateMachine } from 'aws-local-stepfunctions';

type Definition = ConstructorParameters<typeof StateMachine>[0];
type State = { Type: string; TimeoutSeconds?: number };

/** Carries out one attempt at a task. `over` fires when the attempt times out or its branch is stopped. */
export type Perform = (parameters: unknown, over: AbortSignal) => Promise<unknown>;
export type Outcome = { status: 'SUCCEEDED' | 'FAILED' | 'ABORTED'; error?: string; transitions: number };

/** What the library hands to each branch that it runs. */
type Branch = { abortSignal: AbortSignal; runOptions: { perform: Perform; overrides?: object } };
type Internals = {
  definition: { States: Record<string, State> };
  failed?: boolean;
  execute(input: unknown, branch: Branch, cleanUp: () => void): Promise<unknown>;
};

/** The library neither retries nor catches an error with these marks. */
const STOPPED = Object.assign(new Error('The branch was stopped.'), { isRetryable: false, isCatchable: false });
const TIMED_OUT = Object.assign(new Error('The task timed out.'), { name: 'States.Timeout' });

// Node 20 lacks this.
(Promise as { withResolvers?: () => object }).withResolvers ??= () => {
  const resolvers = {};
  const promise = new Promise((resolve, reject) => Object.assign(resolvers, { resolve, reject }));
  return { promise, ...resolvers };
};

// Left alone, the library goes on retrying the tasks of a stopped branch, and starts a Map's remaining items after
// one has failed. AWS does neither. Every branch and item passes through this method, and only here is its signal known.
const internals = StateMachine.prototype as unknown as Internals;
const { execute } = internals;
internals.execute = async function (this: Internals, input, branch, cleanUp) {
  if (this.failed) {
    cleanUp();
    throw STOPPED;
  }
  const handlerOf = (_: object, name: string): unknown => attempt.bind(null, branch, this.definition.States[name]);
  const overrides = { taskResourceLocalHandlers: new Proxy({}, { get: handlerOf }) };
  setMaxListeners(0, branch.abortSignal);
  try {
    return await execute.call(this, input, { ...branch, runOptions: { ...branch.runOptions, overrides } }, cleanUp);
  } catch (error) {
    // A Map's items share one instance.
    this.failed = true;
    throw error;
  }
};

async function attempt(
  { abortSignal, runOptions }: Branch,
  state: State | undefined,
  input: unknown,
): Promise<unknown> {
  if (abortSignal.aborted) throw STOPPED;
  const over = new AbortController();
  const stop = (): void => over.abort(STOPPED);
  const timer = setTimeout(() => over.abort(TIMED_OUT), (state?.TimeoutSeconds ?? 60) * 1000);
  abortSignal.addEventListener('abort', stop);
  try {
    return await runOptions.perform(input, over.signal);
  } finally {
    clearTimeout(timer);
    abortSignal.removeEventListener('abort', stop);
  }
}

/** Runs one execution. Transitions are counted as AWS bills them: each state entered, and each retry. */
export async function interpret(
  definition: object,
  input: unknown,
  { context, perform, signal }: { context: Record<string, unknown>; perform: Perform; signal: AbortSignal },
): Promise<Outcome> {
  const machine = new StateMachine(definition as Definition, { validationOptions: { noValidate: true } });
  const options = { context, perform };
  const { result, eventLogs, abort } = machine.run(input as null, options);
  signal.addEventListener('abort', abort);
  if (signal.aborted) abort();
  const ending = result.then(
    () => ({ status: 'SUCCEEDED' as const }),
    ({ cause }) =>
      signal.aborted ? { status: 'ABORTED' as const } : { status: 'FAILED' as const, error: cause?.name },
  );
  let transitions = 0;
  for await (const { type } of eventLogs) if (type === 'StateEntered' || type === 'StateRetried') transitions++;
  return { ...(await ending), transitions };
}
