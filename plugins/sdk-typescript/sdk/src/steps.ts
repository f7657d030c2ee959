// Helpers for the tasks of a node job.

import type * as contract from "./contract.ts";

/** The agent's built-in actions and their inputs. */
export interface Actions {
  backup: contract.Backup;
  check: contract.Check;
  confirm: contract.Confirm;
  fetch: contract.Fetch;
  "phasegate/command": contract.Command;
  "phasegate/needs-reboot": contract.NeedsReboot;
  pull: contract.Pull;
  reboot: contract.Reboot;
  rollback: contract.Rollback;
  "update-config": contract.UpdateConfig;
  upgrade: contract.Upgrade;
}

/** The `run` of a step that is a built-in action. For an executable of your own, write `{ agent: { action, input } }`. */
export function action<Name extends keyof Actions>(
  name: Name,
  input: Actions[Name],
  secrets?: contract.SecretRef[],
): contract.Run {
  return { agent: { action: name, input, secrets } };
}

/** The nodes that a rollout's conclusion holds against its tolerance. */
export function countFailures(totals: contract.Totals): number {
  return totals.failed + totals.unknown + totals.rejected;
}
