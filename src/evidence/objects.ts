export type ObjectFacts = object;
