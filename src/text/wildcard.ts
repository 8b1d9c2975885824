/** Whether the text matches a pattern where `*` is any run of characters and `?` is one. It never backtracks far. */
export function matchesWildcard(pattern: string, text: string): boolean {
  let inPattern = 0;
  let inText = 0;
  let lastStar: { inPattern: number; inText: number } | undefined;
  while (inText < text.length) {
    if (pattern[inPattern] === '*') {
      lastStar = { inPattern: ++inPattern, inText };
    } else if (pattern[inPattern] === '?' || pattern[inPattern] === text[inText]) {
      inPattern++;
      inText++;
    } else if (lastStar) {
      inPattern = lastStar.inPattern;
      inText = ++lastStar.inText;
    } else {
      return false;
    }
  }
  return /^\**$/.test(pattern.slice(inPattern));
}
