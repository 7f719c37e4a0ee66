/** Runs a job again and again with a pause before each run, so never twice at once. Gives the function that stops it. */
export function repeat(job: () => Promise<unknown>, pauseMs: number, onError: (error: unknown) => void): () => void {
  let stopped = false;
  const timer = setTimeout(async () => {
    await job().catch(onError);
    if (!stopped) timer.refresh();
  }, pauseMs);
  return () => {
    stopped = true;
    clearTimeout(timer);
  };
}
