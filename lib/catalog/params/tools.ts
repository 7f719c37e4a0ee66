import type { Format } from './formats.ts';
import type { Graph } from './graph.ts';
import type { Pattern } from './pattern.ts';

/** The parts of checking that need a library. */
export type Tools = { pattern(source: string): Pattern; formats: ReadonlyMap<unknown, Format> };

/** Loads only the libraries that this schema uses. */
export async function loadTools({ nodes }: Graph): Promise<Tools> {
  const hasPatterns = nodes.some((node) => node.schema.pattern !== undefined || node.patternProperties);
  const hasFormats = nodes.some((node) => node.schema.format !== undefined);
  const engine = hasPatterns ? await import('./pattern.ts') : undefined;
  const patterns = new Map<string, Pattern>();
  return {
    formats: hasFormats ? (await import('./formats.ts')).FORMATS : new Map(),
    pattern(source: string): Pattern {
      if (!patterns.has(source) && engine) patterns.set(source, engine.compilePattern(source));
      return patterns.get(source) as Pattern;
    },
  };
}
