import { closest, distance } from 'fastest-levenshtein';

/** The known word that a misspelt one most likely meant, if any is close. */
export function didYouMean(word: string, known: readonly string[]): string | undefined {
  if (known.length === 0 || word.length > 200) return undefined;
  const candidate = closest(word, known);
  return distance(word.toLowerCase(), candidate.toLowerCase()) <= Math.max(2, word.length / 4) ? candidate : undefined;
}
