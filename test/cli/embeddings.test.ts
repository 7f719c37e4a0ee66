import { expect, test } from 'vitest';
import { untilEmbedded } from '../../lib/cli/embeddings.ts';
import { describeProgress } from '../../lib/publish/embeddings/progress.ts';

test.each([
  ['until none is left', [{ unembedded: 400 }, { unembedded: 0 }], []],
  ['until a problem', [{ unembedded: 400, problem: 'It is down.' }], [expect.stringMatching(/400 abilities.*down/)]],
  ['no more when it gets nowhere', Array(3).fill({ unembedded: 900 }), [expect.stringContaining('900 abilities')]],
])('apply asks for further turns at embedding %s', async (_, turns, warnings) => {
  const left = [...turns];
  const embeddings = { unembedded: 900 };
  const publication = { namespace: 'default', embeddings, warnings: ['Another.', describeProgress(embeddings)] };
  expect(await untilEmbedded({ embed: async () => left.shift() }, publication)).toEqual(['Another.', ...warnings]);
  expect(left).toEqual([]);
});
