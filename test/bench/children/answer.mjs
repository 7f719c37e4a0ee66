/** Answers the questions of `helper` in processes.ts, and ends with the process that asks them. */
export function answer(questions) {
  process.on('disconnect', () => process.exit());
  process.on('message', async ({ id, question, input }) => {
    process.send({ id, answer: await questions[question](input) });
  });
}
