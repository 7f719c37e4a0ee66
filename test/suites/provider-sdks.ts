import { deepStrictEqual, ok } from 'node:assert';
import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import fc from 'fast-check';
import { schemas, toolIn } from '../catalog/tools/schemas.ts';
import { installApart } from './install.ts';

// Checks generated tools against the providers' own SDKs, offline: OpenAI's helper for strict mode, and all four's types.

const folder = installApart(
  'openai@6.49.0',
  '@anthropic-ai/sdk@1.25.0',
  '@google/genai@2.32.0',
  '@aws-sdk/client-bedrock-runtime@3.1199.0',
);
const samples = fc.sample(schemas, { seed: 3, numRuns: 1000 });

const { toStrictJsonSchema } = createRequire(join(folder, 'index.js'))('openai/lib/transform');
const strict = samples.map((schema) => toolIn('openai', schema).function).filter((tool) => tool.strict);
ok(strict.length > 100);
for (const { parameters } of strict) deepStrictEqual(toStrictJsonSchema(parameters), parameters);
console.log(`OpenAI's helper leaves each of ${strict.length} strict schemas as it is.`);

const TYPES = {
  openai: "import('openai/resources/chat/completions').ChatCompletionFunctionTool",
  'openai-responses': "import('openai/resources/responses/responses').FunctionTool",
  anthropic: "import('@anthropic-ai/sdk/resources/messages').Tool",
  bedrock: "import('@aws-sdk/client-bedrock-runtime').Tool",
  gemini: "import('@google/genai').FunctionDeclaration",
};
const typed = samples.slice(0, 100);
const lines = Object.entries(TYPES).flatMap(([format, type]) =>
  typed.map((schema) => {
    const text = JSON.stringify(toolIn(format, schema));
    // Gemini's SDK has an enum where the JSON has a type's name.
    const code =
      format === 'gemini' ? text.replace(/"type":"(\w+)"/g, (_, name) => `type:Type.${name.toUpperCase()}`) : text;
    return `(${code}) satisfies ${type};`;
  }),
);
writeFileSync(join(folder, 'tools.mts'), ["import { Type } from '@google/genai';", ...lines].join('\n'));
const compilerOptions = { strict: true, noEmit: true, skipLibCheck: true, module: 'nodenext', types: [] };
writeFileSync(join(folder, 'tsconfig.json'), JSON.stringify({ compilerOptions, files: ['tools.mts'] }));
const tsc = join(import.meta.dirname, '../../node_modules/typescript/bin/tsc');
execFileSync(process.execPath, [tsc, '-p', folder], { stdio: 'inherit' });
console.log(`${typed.length} tools in each of ${Object.keys(TYPES).length} formats have their SDK's type.`);
