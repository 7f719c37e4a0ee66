import { expect, test } from 'vitest';
import { problemsOf } from '../../../lib/catalog/read.ts';
import { mermaidOf } from '../../../lib/catalog/workflow/graph.ts';
import { read } from '../support.ts';
import { BASE, running, step, workflow } from './support.ts';

async function draw(steps) {
  const reading = await read([...BASE, workflow([step('a')], { ability_id: 'inner' }), workflow(steps)]);
  expect(problemsOf(reading)).toEqual([]);
  const outlines = new Map(reading.sources.map(({ outline }) => [outline.id, outline]));
  return mermaidOf(reading.sources.at(-1).document, outlines).join('\n');
}

test('a graph shows conditions, waits, branches, loops, handlers, ends and undos', async () => {
  const each = { ...running('put', 'each'), for_each: '${params.list}', concurrency: 3 };
  const on_error = [running('tell', 'sorry'), { end: 'failed', reason: 'It broke.' }];
  const both = { id: 'both', when: "params.id != ''", wait: '5m', parallel: [[each], [running('inner')]], on_error };
  expect(await draw([both])).toBe(`flowchart TD
  n1(["flow"])
  n2{"params.id != ''"}
  n3[/"wait 5m"/]
  subgraph g4 ["both"]
    n5{{"in parallel"}}
    subgraph g6 ["each: for each item of params.list, 3 at a time"]
      n7["each<br/>put"]
      n8("take")
    end
    n9[["a<br/>inner"]]
    n10{{"all done"}}
  end
  n11["sorry<br/>tell<br/>(irreversible)"]
  n12(["end: failed<br/>It broke."])
  n13(["succeeded"])
  n1 --> n2
  n2 -->|yes| n3
  n3 --> n5
  n5 --> n7
  n7 -.-|undo| n8
  n5 --> n9
  n7 --> n10
  n9 --> n10
  g4 -.->|on error| n11
  n11 --> n12
  n10 --> n13
  n2 -->|no| n13`);
});

test("an author's text stays text", async () => {
  const reason = '"]) --> x\n<b>`*a*`</b> _b_ a_b #35; %%{init} $$x$$ fa:fa-car [a](b) 已发货 direction TB';
  const [, label] = /^ {2}n2\(\["end: failed<br\/>(.*)"\]\)$/m.exec(await draw([{ end: 'failed', reason }]));
  expect(label.replace(/#\d+;/g, '')).not.toMatch(/["<>`*#%$:]|\b_|direction TB/);
  expect(label.replace(/#(\d+);/g, (_, code) => String.fromCodePoint(code))).toBe(
    reason.replace('\n', ' ').replaceAll('$$', '$\u200b$').replace(':', ':\u200b'),
  );
});
