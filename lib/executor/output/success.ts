import { isObject, type Json, type JsonObject, stringifyJson } from '../../base/json.ts';
import { clip } from '../../base/text.ts';
import type { SystemResponse } from '../../connectors/connector.ts';
import type { Damage } from '../../contract/api/damage.ts';
import { describeFields } from '../../contract/api/refusal.ts';
import { DEFAULT_OUTPUT_BYTES } from '../../contract/catalog/defaults.ts';
import { keysReadUnder } from '../../expressions/reads.ts';
import {
  damageOf,
  fill,
  renderMasked,
  renderMaskedText,
  renderUnmasked,
  type Scopes,
  type Source,
} from '../../expressions/scopes.ts';
import { tryEvaluate } from '../../guard/rules.ts';
import type { Action, Parts, Result } from '../../ledger/action.ts';
import { keepAtHand, type Packed, packParts } from '../../ledger/parts.ts';
import { maskerFor } from '../privacy/rules.ts';
import { concealSuccess, sealedPartOf } from '../privacy/seal.ts';
import type { Run } from '../runtime.ts';
import { outputWithinBudget } from './budget.ts';
import { maskingOf } from './damage.ts';
import { responseSource, scopesFor } from './sources.ts';
import { sizeOf, truncateJson } from './truncate.ts';

/** A success, ready to record. `packed` is what is too large for the record. */
export type Success = {
  result: Result;
  packed: Packed[];
  kept: Pick<
    Action,
    | 'full_output'
    | 'sealed'
    | 'damage'
    | 'masking'
    | 'undo_params'
    | 'undo_hidden'
    | 'undo_parts'
    | 'undo_problem'
    | 'peer'
  >;
};

/** What a system gave, with the ability's `output` and `evidence` applied. */
export type Mapped = {
  output?: Json;
  /** The output without what the actions that it is made from hide. */
  base?: Json;
  /** Where the output is not whole. */
  damage?: Damage[];
  evidence: JsonObject;
  warnings: string[];
  response?: Source;
};

const EVIDENCE_BYTES = 4096;
/** The most that a record keeps of a value for a later step. */
export const KEPT_BYTES = 32 * 1024;

export function evidenceOf(system: string, response?: SystemResponse, requestId?: string): JsonObject {
  const evidence: JsonObject = { system };
  if (requestId !== undefined) evidence.request_id = clip(requestId, 300);
  if (response) evidence.http_status = response.status;
  return evidence;
}

/**
 * Renders a template key by key when it fails as a whole, so that one bad key does not lose the others, such as a
 * refund's id.
 */
function renderEach(
  template: Json,
  render: (part: Json) => Json | undefined,
  what: string,
  warnings: string[],
): Json | undefined {
  const whole = tryEvaluate(() => render(template));
  if (whole.problem === undefined) return whole.value;
  if (!isObject(template)) {
    if (warnings.length < 10) warnings.push(`${what} is left out: ${whole.problem}.`);
    return undefined;
  }
  const members = Object.entries(template).map(([key, value]) => [
    key,
    renderEach(value, render, `${what}.${clip(key, 100)}`, warnings),
  ]);
  return Object.fromEntries(members.filter(([, value]) => value !== undefined));
}

/** An output from its template. `borrows` says that other actions' values go into it, under their rules. */
export function mapOutput(
  template: Json,
  scopes: Scopes,
  warnings: string[],
  borrows: boolean,
): Pick<Mapped, 'output' | 'base' | 'damage'> {
  const problems: string[] = [];
  const output = renderEach(template, (part) => renderUnmasked(part, scopes), 'output', problems);
  warnings.push(...problems);
  const base =
    borrows && scopes.shown
      ? (renderEach(template, (part) => renderMasked(part, scopes), 'output', []) ?? null)
      : undefined;
  const whole = problems.length === 0 && scopes.usable === scopes.readable;
  return { output, base, damage: whole ? undefined : damageOf(template, scopes) };
}

/** A workflow has no response. */
export function mapResponse(
  run: Run,
  given: SystemResponse | undefined,
  evidence: JsonObject,
  warnings: string[],
): Mapped {
  const { ability } = run.published;
  const response = responseSource(run, given as JsonObject);
  const { output, base, damage }: Pick<Mapped, 'output' | 'base' | 'damage'> =
    ability.output === undefined
      ? { output: given?.body, damage: response.damage && damageOf('${response.body}', scopesFor(run, { response })) }
      : mapOutput(ability.output, scopesFor(run, { response }), warnings, run.steps !== undefined);
  const mapped: Mapped = { output, base, damage, evidence, warnings, response };
  if (run.facts?.shown && !run.steps && keysReadUnder('checks', ability.output).length > 0) {
    // Only the facts are masked here. The action's own rules come later, and may show a viewer more.
    const sources = { params: { value: run.params }, response: { ...response, shown: undefined } };
    mapped.base = mapOutput(ability.output as Json, scopesFor(run, sources), [], true).base;
  }
  if (!ability.evidence) return mapped;
  const scopes = resultScopes(run, mapped);
  const whole = renderEach(ability.evidence, (part) => renderMasked(part, scopes), 'evidence', warnings) as JsonObject;
  const stated = (maskerFor(run)?.json(whole) as JsonObject) ?? whole;
  if (sizeOf(stated, EVIDENCE_BYTES) > EVIDENCE_BYTES) {
    warnings.push(`evidence is cut to ${EVIDENCE_BYTES} bytes.`);
  }
  mapped.evidence = { ...evidence, ...(truncateJson(stated, EVIDENCE_BYTES).value as JsonObject) };
  return mapped;
}

function outputSource(run: Run, { output, base = output, damage }: Mapped): Source {
  const masker = maskerFor(run);
  const hides = base !== undefined && (masker || base !== output);
  return { value: output, damage, shown: hides ? () => (masker ? masker.json(base) : base) : undefined };
}

/** For the templates that see a result: the summary, the evidence, and the params of an undo or a poll. */
export function resultScopes(run: Run, mapped: Mapped): Scopes {
  return scopesFor(run, { response: mapped.response, output: outputSource(run, mapped) });
}

async function pack({ action }: Run, { packed }: Success, value: unknown): Promise<Parts> {
  packed.push(await packParts(action.id, stringifyJson(value)));
  return (packed.at(-1) as Packed).parts;
}

/** Puts the output in a success: as anyone may see it, within its budget, and sealed as far as others need more. */
async function keepOutput(run: Run, whole: Json, base: Json, success: Success): Promise<void> {
  const { result, kept } = success;
  const { action, published } = run;
  const masker = maskerFor(run);
  const shown = masker ? masker.output(base) : base;
  result.output = shown;
  if (action.origin?.kind === 'lookup') return;
  const budget = published.ability.max_output_bytes ?? DEFAULT_OUTPUT_BYTES;
  const relayed = action.caller.via && (!action.origin || action.origin.kind === 'fallback');
  if (relayed && shown !== whole) kept.masking = maskingOf(whole, shown);
  Object.assign(result, outputWithinBudget(action.id, shown, budget));
  if (result.truncated) {
    kept.full_output = { ...(await pack(run, success, shown)), page_bytes: Math.max(budget, DEFAULT_OUTPUT_BYTES) };
    if (action.select) keepAtHand(kept.full_output, shown);
  }
  const sealed = shown === whole ? undefined : (sealedPartOf(action, masker, whole, base) as JsonObject | undefined);
  if (!sealed) return;
  const mostBytes = Math.min(budget, KEPT_BYTES);
  kept.sealed = { ...(sizeOf(sealed, mostBytes) > mostBytes ? await pack(run, success, sealed) : sealed), budget };
}

function summaryOf(template: string, scopes: Scopes, warnings: string[]): string | undefined {
  const { value, problem } = tryEvaluate(() => renderMaskedText(template, scopes));
  if (problem !== undefined) warnings.push(`summary is left out: ${problem}.`);
  return value && clip(value, 2000);
}

/** An undo's params are made while the whole reply is in hand, since the record keeps only a part of it. */
async function keepUndo(run: Run, template: JsonObject, scopes: Scopes, success: Success): Promise<void> {
  const { kept } = success;
  const { value: filled, problem } = tryEvaluate(() => fill(template, scopes));
  if (!filled) kept.undo_problem = maskerFor(run)?.text(problem) ?? problem;
  else if (sizeOf(filled as JsonObject, KEPT_BYTES) > KEPT_BYTES) kept.undo_parts = await pack(run, success, filled);
  else [kept.undo_params, kept.undo_hidden] = [filled.params, filled.hidden];
}

/**
 * Builds the result of a success. `defaultSummary` is used when the ability has no summary, or `ownSummary` is false
 * because the system's reply was lost.
 */
export async function buildSuccess(
  run: Run,
  mapped: Mapped,
  defaultSummary: string,
  { ownSummary = true } = {},
): Promise<Success> {
  const { ability } = run.published;
  const { output, base = output, damage = [], evidence, warnings } = mapped;
  const scopes = (ability.summary || ability.undo) && resultScopes(run, mapped);
  const summary =
    (ownSummary && ability.summary && summaryOf(ability.summary, scopes as Scopes, warnings)) || defaultSummary;
  const result: Result = { summary, output: undefined };
  const success: Success = { result, packed: [], kept: {} };
  run.output = outputSource(run, mapped);
  if (output !== undefined) await keepOutput(run, output, base as Json, success);
  if (ability.undo) await keepUndo(run, ability.undo.params ?? {}, scopes as Scopes, success);

  // A peer has checked its own output, before it masked any.
  const drift =
    ownSummary && output !== undefined && !run.published.entry.mirror ? run.published.checkOutput?.(output) : undefined;
  if (drift?.length) {
    const fields = drift.map((field) => ({ ...field, path: field.path || 'the output' }));
    warnings.push(`The output does not match its output_schema: ${describeFields(fields)}`);
  }
  Object.assign(result, { more: run.more, evidence, feedback_style: ability.feedback_style });
  if (warnings.length > 0) result.warnings = warnings;
  // An empty list is stored on purpose: without one, `damageOfOutput` would infer damage from a warning or from `more`.
  if (damage.length > 0 || warnings.length > 0 || run.more || 'reconciled_by' in evidence) success.kept.damage = damage;
  const masker = maskerFor(run);
  if (masker) concealSuccess(masker, result);
  return success;
}
