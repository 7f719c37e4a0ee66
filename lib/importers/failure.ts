/** A description, or one operation of it, cannot be imported. The message names the cause. */
export class ImportError extends Error {}
