export interface Progress {
  readonly update: (activity: string) => void;
  readonly clear: () => void;
}

const CLEAR_LINE = '\r\x1b[K';

/** One line that rewrites itself on a terminal, and nothing at all in a pipe. */
export function progressOn(stream: NodeJS.WriteStream): Progress {
  let live = stream.isTTY;
  return {
    update(activity) {
      if (live) stream.write(`${CLEAR_LINE}${activity}…`);
    },
    clear() {
      if (live) stream.write(CLEAR_LINE);
      live = false;
    },
  };
}
