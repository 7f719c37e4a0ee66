import { formatProblem } from '../catalog/problem.ts';
import type { Source } from '../catalog/read.ts';
import type { AnyAbility } from '../contract/workflow.ts';
import { findOverlaps } from '../discovery/overlap.ts';

const SHOWN = 50;

export function overlapWarnings(sources: Source[]): string[] {
  const byId = new Map(
    sources.filter(({ outline }) => outline.kind === 'ability').map((source) => [source.outline.id, source]),
  );
  const overlaps = findOverlaps([...byId.values()].map(({ document }) => document as AnyAbility));
  const warnings = overlaps.slice(0, SHOWN).map(({ ability_id, other, trigger }) => {
    const path = [trigger ? 'trigger' : 'description'];
    const cause = trigger ? `both have the trigger "${trigger}"` : 'their descriptions are nearly the same';
    const message = `${ability_id} overlaps with ${other}: ${cause}. Say how they differ, or give one an avoid_when`;
    return formatProblem({ ...byId.get(ability_id)?.locate(path), path: [], message });
  });
  return overlaps.length > SHOWN ? [...warnings, `${overlaps.length - SHOWN} more abilities overlap.`] : warnings;
}
