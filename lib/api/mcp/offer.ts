import { DEFAULT_PROMPT } from '../../contract/tools/prompt.ts';
import type { Runtime } from '../../executor/runtime.ts';

/** What the server says of itself, whether the gateway answers or the SDK. */

export const TOOLS_CAPABILITY = { tools: { listChanged: false } };
export const LIST_CACHING = { ttlMs: 30_000, cacheScope: 'private' } as const;

export function languageHint(languages: string[]): string {
  return languages.length > 0 ? ` The catalog is written in ${languages.join(' and ')}: search in that.` : '';
}

export async function instructionsOf({ discovery }: Runtime): Promise<string> {
  return DEFAULT_PROMPT + languageHint(await discovery.languages());
}
