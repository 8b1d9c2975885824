import * as z from 'zod';

// Each field carries its description, which becomes `kubectl explain` and the reference pages.

export const text = (description: string): z.ZodString => z.string().describe(description);
export const amount = (description: string): z.ZodNumber => z.number().int().describe(description);
export const flag = (description: string): z.ZodBoolean => z.boolean().describe(description);
export const list = <Item extends z.ZodType>(item: Item, description: string): z.ZodArray<Item> =>
  z.array(item).describe(description);
