// Says where in the author's sources a crash came from.

/** By line of the bundle: the author's file and line, such as `src/plugin.ts:12`. */
export type SourceLines = Record<string, string>;

export function describeCrash(thrown: unknown, lines: SourceLines): string {
  if (!(thrown instanceof Error)) return `a handler threw ${JSON.stringify(thrown)}, which is not an Error`;
  const frames = [...(thrown.stack ?? "").matchAll(/:(\d+):\d+\)?$/gm)];
  const place = frames.map(([, line = ""]) => lines[line]).find((place) => place !== undefined);
  return `${thrown.name}: ${thrown.message}${place ? `, at ${place}` : ""}`;
}
