import type { SystemResponse } from '../connectors/connector.ts';
import { DEFAULT_OUTPUT_BYTES } from '../contract/defaults.ts';
import { isObject, type Json, type JsonObject, stringifyJson } from '../contract/json.ts';
import { describeFields } from '../contract/refusal.ts';
import { clip } from '../contract/text.ts';
import type { AnyAbility } from '../contract/workflow.ts';
import { render, renderText, type Scope } from '../expressions/template.ts';
import { attempt } from '../guard/rules.ts';
import type { Action, Result } from '../ledger/action.ts';
import { type Packed, packParts } from '../ledger/parts.ts';
import { cut, sizeOf } from './cut.ts';
import { type Run, scopeOf } from './runtime.ts';

/** A success, ready to record. `packed` is the whole of an output that was cut. */
export type Success = { result: Result; packed?: Packed; kept: Pick<Action, 'full_output' | 'undo_params'> };

/** What a system gave, with the ability's `output` and `evidence` applied. */
export type Mapped = { output?: Json; evidence: JsonObject; warnings: string[]; response?: JsonObject };

const EVIDENCE_BYTES = 4096;
/** The most that a record keeps of a value for a later step. */
export const KEPT_BYTES = 32 * 1024;

export function evidenceOf(system: string, response?: SystemResponse, requestId?: string): JsonObject {
  const evidence: JsonObject = { system };
  if (requestId !== undefined) evidence.request_id = clip(requestId, 300);
  if (response) evidence.http_status = response.status;
  return evidence;
}

/** Maps each top-level key by itself, so that one that fails does not take a refund's number with it. */
function renderEach(template: Json, scope: Scope, what: string, warnings: string[]): Json | undefined {
  const whole = attempt(() => render(template, scope));
  if (whole.problem === undefined) return whole.value;
  if (!isObject(template)) {
    if (warnings.length < 10) warnings.push(`${what} is left out: ${whole.problem}.`);
    return undefined;
  }
  const members = Object.entries(template).map(([key, value]) => [
    key,
    renderEach(value, scope, `${what}.${clip(key, 100)}`, warnings),
  ]);
  return Object.fromEntries(members.filter(([, value]) => value !== undefined));
}

/** A workflow has no response. */
export function mapResponse(
  run: Run,
  response: SystemResponse | undefined,
  evidence: JsonObject,
  warnings: string[],
): Mapped {
  const { ability } = run.published;
  const scope = scopeOf(run, response as JsonObject);
  const output = ability.output === undefined ? response?.body : renderEach(ability.output, scope, 'output', warnings);
  scope.output = output;
  const stated = ability.evidence && (renderEach(ability.evidence, scope, 'evidence', warnings) as JsonObject);
  if (stated && sizeOf(stated, EVIDENCE_BYTES) > EVIDENCE_BYTES) {
    warnings.push(`evidence is cut to ${EVIDENCE_BYTES} bytes.`);
  }
  const all = stated ? { ...evidence, ...(cut(stated, EVIDENCE_BYTES).value as JsonObject) } : evidence;
  return { output, evidence: all, warnings, response: response as JsonObject };
}

function summaryOf(ability: AnyAbility, scope: Scope, warnings: string[]): string | undefined {
  const { summary } = ability;
  if (summary === undefined) return undefined;
  const { value, problem } = attempt(() => renderText(summary, scope));
  if (problem !== undefined) warnings.push(`summary is left out: ${problem}.`);
  return value && clip(value, 2000);
}

/** `fact` is the summary of an ability that has none of its own, or of a success that its reply did not show. */
export async function shape(run: Run, mapped: Mapped, fact: string, { ownSummary = true } = {}): Promise<Success> {
  const { ability } = run.published;
  const { output, evidence, warnings, response } = mapped;
  const scope = scopeOf(run, response, output);
  const result: Result = { summary: (ownSummary && summaryOf(ability, scope, warnings)) || fact, output };
  const success: Success = { result, kept: {} };
  run.output = output;

  const budget = ability.max_output_bytes ?? DEFAULT_OUTPUT_BYTES;
  if (output !== undefined && run.action.origin?.kind !== 'lookup' && sizeOf(output, budget) > budget) {
    // Leaves room for the rest of the reply.
    const { value, omitted } = cut(output, budget - Math.min(1024, budget >> 2));
    const paths = omitted.slice(0, 8).map((omission) => ({ ...omission, path: clip(omission.path, 1000) }));
    const output_url = `/v1/actions/${run.action.id}/output`;
    Object.assign(result, { output: value, truncated: true, omitted: paths, output_url });
    success.packed = await packParts(run.action.id, stringifyJson(output));
    success.kept.full_output = { ...success.packed.parts, page_bytes: Math.max(budget, DEFAULT_OUTPUT_BYTES) };
  }
  const { undo } = ability;
  const undoParams = undo && ownSummary ? attempt(() => render(undo.params ?? {}, scope)).value : undefined;
  if (isObject(undoParams) && sizeOf(undoParams, KEPT_BYTES) <= KEPT_BYTES) {
    success.kept.undo_params = undoParams;
  }
  const drift = ownSummary && output !== undefined ? run.published.checkOutput?.(output) : undefined;
  if (drift?.length) {
    const fields = drift.map((field) => ({ ...field, path: field.path || 'the output' }));
    warnings.push(`The output does not match its output_schema: ${describeFields(fields)}`);
  }
  Object.assign(result, { more: run.more, evidence, feedback_style: ability.feedback_style });
  if (warnings.length > 0) result.warnings = warnings;
  return success;
}
