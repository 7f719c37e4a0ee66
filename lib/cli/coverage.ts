import { checkUserToken } from '../catalog/auth-links.ts';
import { applies, subjectsOf } from '../catalog/coverage.ts';
import type { AbilityOutline, Outline, PolicyOutline } from '../catalog/outline.ts';
import { isPeer } from '../catalog/peers.ts';
import { SAMPLE_CALL, tryOn } from '../catalog/policy.ts';
import { formatProblem, type Path, problemAt } from '../catalog/problem.ts';
import type { Source } from '../catalog/read.ts';
import { valueAt } from '../catalog/shape.ts';
import type { Subject } from '../contract/catalog/policy.ts';
import { ExpressionError, prepareExpressions } from '../expressions/template.ts';
import { type PolicyReport, someOf } from './policy-reports.ts';

/** What the policies of a namespace cover, as far as its documents tell. */

type Covered = {
  outline: AbilityOutline;
  subjects: Subject[];
  /** It, or one of its checks, is sent with the user's token, which is gone once a call has waited. */
  cannotWait: boolean;
};

export type Coverage = {
  policy: PolicyOutline;
  covered: Covered[];
  /** The ids of those that it covers in other namespaces, if these have been read. */
  elsewhere: string[];
  /** It may also cover abilities whose documents have not been read: a peer's, or another namespace's. */
  reachesFurther: boolean;
};

function abilitiesIn(outlines: Outline[]): Covered[] {
  const systems = new Map(outlines.flatMap((outline) => (outline.kind === 'system' ? [[outline.id, outline]] : [])));
  const byId = new Map(outlines.flatMap((outline) => (outline.kind === 'ability' ? [[outline.id, outline]] : [])));
  return outlines.flatMap((outline): Covered | [] => {
    if (outline.kind !== 'ability') return [];
    const { id: ability_id, effect, system, labels = {} } = outline;
    const subjects = subjectsOf({ ability_id, effect, system }, labels, systems.get(system ?? ''));
    const cannotWait = checkUserToken({ ...outline, traits: ['approval'] }, byId, systems).length > 0;
    return { outline, subjects, cannotWait };
  });
}

/** `others` are the catalogs of all other namespaces. */
export async function coverageOf(outlines: Outline[], others?: Outline[][]): Promise<Coverage[]> {
  const policies = outlines.filter((outline) => outline.kind === 'policy');
  if (policies.length === 0) return [];
  await prepareExpressions();
  const [own, foreign] = [abilitiesIn(outlines), others?.flatMap(abilitiesIn) ?? []];
  const hasPeers = outlines.some(isPeer);
  const hasUnreadElsewhere = !others || others.some((catalog) => catalog.some(isPeer));
  return policies.map((policy) => {
    const isCovered = ({ subjects }: Covered): boolean => applies(policy.applies_to, subjects);
    const isWide = policy.scope === 'deployment';
    return {
      policy,
      covered: own.filter(isCovered),
      elsewhere: isWide ? foreign.filter(isCovered).map(({ outline }) => outline.id) : [],
      reachesFurther: hasPeers || (isWide && hasUnreadElsewhere),
    };
  });
}

export function reportOf({
  policy: { id, mode, scope, rules },
  covered,
  elsewhere,
  reachesFurther,
}: Coverage): PolicyReport {
  const covers = [...covered.map(({ outline }) => outline.id), ...elsewhere].sort();
  return { policy: id, mode, scope, rules, covers, reaches_further: reachesFurther || undefined };
}

/** The policies that change, or whose abilities do. One that is removed covers nothing afterwards. */
export function compareCoverage(before: Coverage[], after: Coverage[]): PolicyReport[] {
  const [were, are] = [before, after].map((all) => new Map(all.map((each) => [each.policy.id, each]))) as [
    Map<string, Coverage>,
    Map<string, Coverage>,
  ];
  return [...new Set([...are.keys(), ...were.keys()])].flatMap((id) => {
    const [old, now] = [were.get(id), are.get(id)];
    const report = reportOf(now ?? { ...(old as Coverage), covered: [], elsewhere: [], reachesFurther: false });
    const [had, has] = [new Set(old && reportOf(old).covers), new Set(report.covers)];
    const [gained, lost] = [[...has].filter((one) => !had.has(one)), [...had].filter((one) => !has.has(one))];
    const isSame = old?.policy.version === now?.policy.version && gained.length + lost.length === 0;
    return isSame ? [] : { ...report, gained, lost };
  });
}

/** For the policies among `sources`. With `published`, the gateway says which cover nothing, since it knows of more. */
export function coverageWarnings(coverage: Coverage[], sources: Source[], published = false): string[] {
  const byKey = new Map(sources.map((source) => [source.outline.key, source]));
  return coverage.flatMap(({ policy, covered, elsewhere, reachesFurther }) => {
    const source = byKey.get(policy.key);
    const warning = (path: Path, cause: string): string =>
      formatProblem({ ...source?.locate(path), document: `policy ${policy.id}`, ...problemAt(path, cause) });
    if (covered.length === 0) {
      return reachesFurther || published || elsewhere.length > 0
        ? []
        : warning(policy.applies_to ? ['applies_to'] : [], 'covers no ability');
    }
    const lacking = policy.reads.flatMap(({ param, path }) => {
      const consequence = WITHOUT_PARAM.get(path[0]);
      const expression = ['when', 'sum', 'by'].includes(`${path.at(-1)}`) && valueAt(source?.document, path);
      if (typeof expression !== 'string') return [];
      const ids = covered.filter((each) => failsWithout(param, expression, each)).map(({ outline }) => outline.id);
      const fix = `narrow applies_to, or test has(params.${param})`;
      const cause = `needs params.${param}, so every call of ${someOf(ids, 3)} ${consequence}; ${fix}`;
      return ids.length > 0 ? warning(path, cause) : [];
    });
    const stranded = covered.filter(({ cannotWait }) => cannotWait).map(({ outline }) => outline.id);
    if (stranded.length === 0 || !policy.rules.includes('approval')) return lacking;
    const cause = `covers ${someOf(stranded, 3)}, and an approved call has no user's token for token_exchange, so it would fail; narrow applies_to, or use deny`;
    return [...lacking, warning(['approval'], cause)];
  });
}

const WITHOUT_PARAM = new Map<unknown, string>([
  ['deny', 'is refused'],
  ['quota', 'is refused'],
  ['approval', 'waits for approval'],
]);

/** Whether the ability has no such param, and the expression fails for lack of it. */
function failsWithout(param: string, expression: string, { outline, subjects: [ability] }: Covered): boolean {
  const { names, filled, open } = outline.params;
  if (open || names.includes(param) || filled.includes(param)) return false;
  const [without, given] = [[], [param]].map((extra) => {
    const params = Object.fromEntries([...names, ...filled, ...extra].map((name) => [name, 1]));
    const result = tryOn({ ...SAMPLE_CALL, ability, params }, expression);
    return result instanceof ExpressionError ? result.reason : undefined;
  });
  return without !== undefined && without !== given;
}
