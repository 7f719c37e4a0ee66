import { type CelEnv, celEnv, parse, plan } from '@bufbuild/cel';
import { ExpressionError } from '../error.ts';
import { Absent, type Program } from '../path.ts';
import { UnusableError } from '../unusable.ts';
import { ABSENT, access, withScope } from './access.ts';
import { overBudget, startBudget, TOO_COSTLY } from './budget.ts';
import { comparisons } from './compare.ts';
import { type Evaluation, evaluationOf } from './evaluation.ts';
import { lists } from './lists.ts';
import { numbers } from './numbers.ts';
import { rewrite } from './rewrite.ts';
import { text } from './text.ts';
import { time } from './time.ts';
import { jsonOf } from './values.ts';

export { usesIn } from './uses.ts';

export const environment: CelEnv = celEnv({
  funcs: [...access, ...comparisons, ...lists, ...numbers, ...text, ...time],
});

const readingOne = plan(environment, parse('one'));

/** The library's functions can make a time only during an evaluation of its own, so ours runs inside one. */
function run(evaluation: Evaluation): ReturnType<Evaluation> {
  let result: ReturnType<Evaluation> = null;
  const done = readingOne({
    get one() {
      result = evaluation();
      return true;
    },
  });
  return done instanceof Error ? done : result;
}

export function compile(expression: string): Program {
  const guarded = <T>(work: () => T): T => {
    try {
      return work();
    } catch (error) {
      throw new ExpressionError(expression, explain(error as Error), unusableIn(error)?.kind);
    }
  };
  const evaluation = guarded(() => evaluationOf(environment, rewrite(expression).expr));
  return (scope, keepsDamage = false) =>
    guarded(() => {
      startBudget();
      const result = withScope(scope, () => run(evaluation));
      // `||` and `&&` can swallow the budget's error.
      if (overBudget()) throw new Error(TOO_COSTLY);
      if (!(result instanceof Error)) return jsonOf(result, keepsDamage);
      const fault = faultIn(result);
      if (fault) throw fault;
      return new Absent(result.message.slice(ABSENT.length));
    });
}

/** Each free name of an expression, with the constant keys that follow it. */
export function pathsIn(expression: string): string[][] {
  return rewrite(expression).paths;
}

/** `||` and `&&` give their first error, with any others behind it. */
const othersIn = (error: Error): Error[] => (error instanceof AggregateError ? error.errors : []);

/** The library wraps what our functions throw. */
function unusableIn(error: unknown): UnusableError | undefined {
  if (error instanceof UnusableError) return error;
  return error instanceof Error ? [error.cause, ...othersIn(error)].map(unusableIn).find(Boolean) : undefined;
}

/** The first of merged errors that is more than a missing path. */
function faultIn(error: Error): Error | undefined {
  if (!error.message.startsWith(ABSENT)) return error;
  return othersIn(error).map(faultIn).find(Boolean);
}

/** The parser's errors have no codes to go by. */
export function explain(error: Error): string {
  if (error instanceof RangeError) return 'it is nested too deeply';
  return error.message.replace(/^<input>:/, 'syntax error at ');
}
