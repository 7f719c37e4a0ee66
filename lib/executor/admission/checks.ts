import { hasFacts } from '../../catalog/facts.ts';
import { Refusal } from '../../contract/api/refusal.ts';
import { type Allowed, runsInline } from '../../guard/call.ts';
import { type Findings, type LookUp, tagsOfChecks } from '../../guard/checks.ts';
import { passWithFacts } from '../../guard/guard.ts';
import type { CatalogServices, GuardedCall } from '../../guard/stages/stage.ts';
import type { Parent } from '../child-calls.ts';
import { findingsOf } from '../facts/findings.ts';
import { keepFacts, tagsShownBy } from '../facts/keep.ts';
import { paramsSource } from '../output/sources.ts';
import { concealDecisions, concealValues } from '../privacy/request.ts';
import type { Call } from '../runtime.ts';

/** The checks of a new call. */

export function checksOf(
  services: CatalogServices,
  call: Call,
  allowed: Allowed,
  lookUpFor: (parent: Parent) => LookUp,
): GuardedCall['checks'] {
  const { published, params, context } = allowed;
  const { entry, ability } = published;
  if (!ability.checks) return undefined;
  const { id, identity, request, privacy, logMasker, trace, history } = call;
  const task_id = request.task_id ?? undefined;
  const parent = { id, entry, context, caller: identity.caller, task_id, privacy, logMasker, trace, history };
  return {
    params: paramsSource(params, call.masker),
    lookUp: lookUpFor({ ...parent, reservations: call.headStart?.reservations }),
    conclude: hasFacts(ability)
      ? (findings, guarded) => decideOnFacts(services, call, allowed, findings, guarded)
      : undefined,
  };
}

/** Takes the call through the stages that waited for its facts, and notes in it what its record is to keep of them. */
async function decideOnFacts(
  services: CatalogServices,
  call: Call,
  allowed: Allowed,
  findings: Findings,
  guarded: GuardedCall,
): Promise<Refusal | undefined> {
  const { ability } = allowed.published;
  call.findings = findingsOf(call.id, ability, findings);
  if (findings.refusal) return findings.refusal;
  const kept = keepFacts(ability, allowed.scope, findings.facts);
  if (kept instanceof Refusal) return kept;

  const sources = { params: paramsSource(allowed.params, call.masker), checks: findings.facts };
  concealValues(call, allowed.params, kept.hidden);
  const refusal = await passWithFacts(services, call, allowed, sources);
  if (refusal) return Object.assign(refusal, { tags: tagsOfChecks(ability, findings.lookups) });
  concealDecisions(call, allowed);
  call.facts = kept;
  call.tags = tagsShownBy(ability, findings, allowed.approvalUndecidable);
  guarded.prepared = allowed.prepared;
  if (!runsInline(call, allowed)) guarded.attemptId = undefined;
  return undefined;
}
