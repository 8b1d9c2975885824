import type { Finding } from '../../api/report.js';

/** How a finding is coloured, counted and filtered, the most urgent first. Each is a class in the stylesheet. */
export const TONES = ['blocker', 'warning', 'info', 'waived'] as const;
export type Tone = (typeof TONES)[number];

export function toneOf({ severity, waiver }: Finding): Tone {
  return waiver ? 'waived' : (severity.toLowerCase() as Tone);
}

export function tally(findings: readonly Finding[]): Record<Tone, number> {
  const counts = { blocker: 0, warning: 0, info: 0, waived: 0 };
  for (const finding of findings) counts[toneOf(finding)]++;
  return counts;
}
