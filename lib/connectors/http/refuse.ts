import { describeFields, Refusal } from '../../contract/refusal.ts';
import { clip } from '../../contract/text.ts';
import { ExpressionError } from '../../expressions/template.ts';
import { UnsendableError } from './encode.ts';

const PARAM = /\bparams(?:\.(\w+(?:\.\w+(?![\w(]))*)|\[['"](.+?)['"]\])/g;

/** The refusal for a request that cannot be built. It names the param when the template uses just one. */
export function refusalFor(error: unknown): Refusal {
  if (!(error instanceof ExpressionError || error instanceof UnsendableError)) throw error;
  const source = (error instanceof ExpressionError ? error.expression : error.source) ?? '';
  const problem = error instanceof ExpressionError ? `cannot be used: ${error.message}` : error.message;
  const names = [...new Set([...source.matchAll(PARAM)].map(([, dotted, quoted]) => (dotted ?? quoted) as string))];
  const [name] = names;
  if (name !== undefined && names.length === 1) {
    const fields = [{ path: name, problem }];
    return new Refusal('invalid_params', describeFields(fields), `Correct ${name} and call again.`, { fields });
  }
  const cause = error instanceof ExpressionError ? error.message : `a value of \`${clip(source, 200)}\` ${problem}`;
  const next = "Correct the call, or tell the catalog's owner if it is right.";
  return new Refusal('invalid_params', `The request cannot be built: ${cause}.`, next);
}
