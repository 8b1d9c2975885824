// Kept apart from the schemas, which take a while to build and which most commands never need.

export const SOURCE_NAMES = [
  'discovery',
  'objects',
  'helm',
  'components',
  'apiserverMetrics',
  'auditLog',
  'apiRequestCounts',
  'prometheus',
  'files',
  'rehearsal',
] as const;
export const SEVERITIES = ['Blocker', 'Warning', 'Info'] as const;
export const VERDICTS = ['Ready', 'Blocked', 'Unknown'] as const;
