import { isObject, type Json, type JsonObject } from '../base/json.ts';
import { isNumeric } from '../base/numbers.ts';
import type { AnyAbility } from '../contract/catalog/workflow.ts';
import { readsPath } from '../expressions/reads.ts';
import { demand, ExpressionError, prepareExpressions, renderText } from '../expressions/template.ts';
import { declaredParams, fromParams } from '../schema/schema.ts';
import { enforcedSchemaOf } from '../schema/shorthand.ts';
import type { ExpressionText } from './expression-sites.ts';
import { expressionsAt } from './expressions.ts';
import { type Problem, problemAt } from './problem.ts';

export type RuleFindings = { problems: Problem[]; warnings: Problem[] };

const CALL = {
  caller: { name: 'agent', tenant: 'tenant', user: 'user' },
  action: { id: 'act_1' },
  now: 1e12,
  history: { tags: [] },
};
const SAMPLES = new Map<Json | undefined, Json>([
  ['string', 'text'],
  ['number', 1],
  ['integer', 1],
  ['boolean', true],
  ['array', []],
]);
const WHEN_FAILING = new Map([
  ['deny', 'is refused'],
  ['quota', 'is refused'],
  ['approval', 'waits for approval'],
  ['action_template.path', 'is refused'],
  ['steps', 'fails at this step'],
]);

/**
 * Tries an ability's rules and path on made-up params, since CEL over JSON has no types to check. A result of the
 * wrong type is a problem. A rule that fails is only a warning: it fails closed, which its author may want.
 */
export async function tryRules(ability: AnyAbility, texts: ExpressionText[]): Promise<RuleFindings> {
  const findings: RuleFindings = { problems: [], warnings: [] };
  await prepareExpressions();
  const schema = enforcedSchemaOf(ability);
  const params = sampleOf({ properties: schema.properties ?? {} }) as JsonObject;
  const optional = optionalParams(ability, schema);

  for (const evaluated of texts) {
    const { text, path, site } = evaluated;
    const consequence = WHEN_FAILING.get(site.form === 'template' ? path.join('.') : String(path[0]));
    if (!consequence) continue;
    const run = (given: JsonObject): Json | ExpressionError => {
      try {
        return (site.form === 'template' ? renderText : demand)(text, { ...CALL, params: given });
      } catch (error) {
        if (error instanceof ExpressionError) return error;
        throw error;
      }
    };
    const result = run(params);
    if (result instanceof ExpressionError) {
      // An expression's errors have no codes, so only the message tells that no overload fits.
      const [, mismatch] = /: ([^:]* (?:does not apply to|cannot be compared with) .*)$/.exec(result.message) ?? [];
      if (mismatch) findings.warnings.push(problemAt(path, `mixes types (${mismatch}), so a call ${consequence}`));
      continue;
    }
    if (site.form === 'condition' && typeof result !== 'boolean') {
      findings.problems.push(problemAt(path, 'must give true or false; compare the value with something'));
    }
    if (path.at(-1) === 'sum' && !isNumeric(result)) {
      findings.problems.push(problemAt(path, 'must give a number'));
    }
    const isRead = (name: string): boolean => expressionsAt(evaluated).some((part) => readsPath(part, 'params', name));
    for (const name of optional.filter(isRead).slice(0, 20)) {
      const { [name]: _, ...without } = params;
      if (!(run(without) instanceof ExpressionError)) continue;
      findings.warnings.push(problemAt(path, needsOptional(name, consequence)));
    }
  }
  return findings;
}

export function needsOptional(param: string, consequence: string): string {
  const fix = `make it required, give it a default, or test has(params.${param})`;
  return `needs the optional param ${param}, so a call without it ${consequence}; ${fix}`;
}

function optionalParams(ability: AnyAbility, { properties }: JsonObject): string[] {
  const given = new Set([...declaredParams(ability).required, ...fromParams(ability).map(([name]) => name)]);
  return Object.entries(isObject(properties) ? properties : {})
    .filter(([name, schema]) => !given.has(name) && isObject(schema) && schema.default === undefined)
    .map(([name]) => name);
}

/** Nothing for a schema that does not fix one type. */
function sampleOf(schema: Json): Json | undefined {
  if (!isObject(schema)) return undefined;
  if (!isObject(schema.properties)) return SAMPLES.get(schema.type);
  const samples = Object.entries(schema.properties).map(([name, inner]) => [name, sampleOf(inner)]);
  return Object.fromEntries(samples.filter(([, sample]) => sample !== undefined));
}
