import type { JsonObject } from '../contract/json.ts';
import { type Path, type Problem, problemAt } from './problem.ts';

/** Parts of the catalog format that are named but not built. They are refused, so that none is silently ignored. */

export const NOT_YET = 'is not supported yet';

const KEYS = ['paginate', 'sensitive', 'redact', 'visible_to', 'output_schema', 'feedback_style'];

const VALUES = new Map([
  ['protocol', ['graphql', 'grpc', 'mcp', 'lambda', 'postgres', 'reach', 'custom']],
  ['auth.type', ['token_exchange', 'login', 'hmac', 'sigv4', 'mtls']],
  ['action_template.encoding', ['xml']],
]);

const NAMES = ['context', 'steps', 'caller.claims'];

export function isPlannedKey(path: Path): boolean {
  return KEYS.includes(path.at(-1) as string);
}

export function isPlannedName(name: string): boolean {
  return NAMES.includes(name);
}

export function plannedValue(path: Path, value: unknown): Problem | undefined {
  return VALUES.get(path.join('.'))?.includes(value as string) ? problemAt(path, `${value} ${NOT_YET}`) : undefined;
}

/** A workflow, or a system of another protocol: its other keys follow rules that do not exist yet. */
export function plannedDocument(document: JsonObject): Problem | undefined {
  if ('steps' in document) return problemAt(['steps'], `${NOT_YET}; an ability needs an action_template`);
  return plannedValue(['protocol'], document.protocol);
}
