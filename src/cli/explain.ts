import { Command } from 'commander';
import { terminalOf } from '../output/terminal.js';

export function explainCommand(): Command {
  return new Command('explain')
    .description('explain a rule, or say when an API is removed and what replaces it')
    .argument('[topic]', 'a rule, an apiVersion such as batch/v1beta1, or a kind; without one, the rules are listed')
    .action(async (topic: string | undefined) => {
      const { explain } = await import('../output/explanation.js');
      process.stdout.write(explain(topic, terminalOf(process.stdout)));
    });
}
