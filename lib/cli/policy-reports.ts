import { counted } from '../base/text.ts';
import type { PolicyOutline } from '../catalog/outline.ts';

/** One policy in what a command prints. With `gained` and `lost`, it is compared with what is published. */
export type PolicyReport = Pick<PolicyOutline, 'mode' | 'scope' | 'rules'> & {
  policy: string;
  covers: string[];
  reaches_further?: true;
  gained?: string[];
  lost?: string[];
};

export function someOf(ids: string[], most = 10): string {
  return `${ids.slice(0, most).join(', ')}${ids.length > most ? ` and ${ids.length - most} more` : ''}`;
}

export function describePolicy({ policy, mode, rules, covers, reaches_further, gained, lost }: PolicyReport): string[] {
  const traits = `${rules.join(', ')}${mode === 'observe' ? '; only observed' : ''}`;
  const further = reaches_further ? ', and any others that it applies to elsewhere' : '';
  const title = `Policy ${policy} (${traits}) covers ${counted(covers.length, 'ability', 'abilities')}${further}`;
  if (!gained) return [covers.length > 0 ? `${title}: ${someOf(covers)}.` : `${title}.`];
  return [
    `${title}.`,
    ...(gained.length > 0 ? [`    now also: ${someOf(gained)}`] : []),
    ...(lost?.length ? [`    no longer: ${someOf(lost)}`] : []),
  ];
}
