import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { isolateFromAws } from '../../lib/local/isolate.ts';
import { folderWith } from '../catalog/support.ts';
import { pageOf, ROOT } from './pages.ts';
import { inline, snippets } from './support.ts';

isolateFromAws();

test("the manual's CDK apps synthesize, with the options that its pages show", async () => {
  const options = `${inline('restore', 'restored: {')}, jwt: ${snippets('identity', 'json')[0]}`;
  // One process for the user's app on the built package and for the clone's, since the CDK is slow to load.
  const apps = `${snippets('deploy', 'ts')[0]}
    import { Function as Lambda } from 'aws-cdk-lib/aws-lambda';
    const quotePrice = Lambda.fromFunctionName(stack, 'Quote', 'quote-price');
    { const stack = new Stack(reach.node.root, 'Lambda'); ${snippets('lambda', 'ts')[0]} }
    { const stack = new Stack(reach.node.root, 'Search'); ${inline('search', 'new AgentReach(')}; }
    new AgentReach(new Stack(reach.node.root, 'Options'), 'Reach', { ${options} });
    await import('./bin/app.ts');`;
  const given = (pageOf('deploy') + pageOf('restore')).matchAll(/`-c (\w+)=([\w-]+)`/g);
  const context = Object.fromEntries(Array.from(given, ([, name, value]) => [name, value]));
  const outdir = folderWith();
  const env = { ...process.env, CDK_OUTDIR: outdir, CDK_CONTEXT_JSON: JSON.stringify(context) };
  await promisify(execFile)(process.execPath, ['--import', 'tsx', '--input-type=module', '-e', apps], {
    cwd: ROOT,
    env,
  });

  for (const [stack, text] of [
    ['Agents', '"Endpoint": "oncall@example.com"'],
    ['Agents', '"REACH_RETENTION_DAYS": "30"'],
    ['Lambda', 'function:quote-price'],
    ['Search', 'bedrock:InvokeModel'],
    ['Options', '"TableName": "ledger-2027-03-02"'],
    ['Options', 'login.example.com'],
    [context.stack, `"REACH_RETENTION_DAYS": "${context.retentionDays}"`],
    [context.stack, `"TableName": "${context.restoredLedger}"`],
    [context.stack, `"TableName": "${context.restoredRegistry}"`],
  ]) {
    expect(readFileSync(join(outdir, `${stack}.template.json`), 'utf8')).toContain(text);
  }
}, 180_000);
