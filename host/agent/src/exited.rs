//! The result of a command that has exited, on a real node and on a simulated one.

use phasegate_contract::actions::{Command, Exited};
use phasegate_contract::truncate;

use crate::protocol::Outcome;

/// A skipped node's reason is shown in tables, and the step's message has the rest.
const MAX_SKIP_BYTES: usize = 256;

/// Nothing but the command, its code and what it printed goes in, so that equal runs on two nodes give equal results.
pub(crate) fn outcome(command: &Command, code: u8, printed: String) -> Outcome {
    let exited = format!("{} exited with code {code}", command.name);
    let skip = match printed.lines().last() {
        _ if !command.skip_exit_codes.contains(&code) => String::new(),
        Some(last_line) => truncate(&format!("{exited}: {last_line}"), MAX_SKIP_BYTES),
        None => exited.clone(),
    };
    let outcome = match code == 0 || !skip.is_empty() {
        true => Outcome { message: printed, ..Outcome::succeeded() },
        false if printed.is_empty() => Outcome::failed(format!("{exited} and printed nothing")),
        false => Outcome::failed(printed),
    };
    outcome.with_output(Exited { exit_code: Some(code), skip })
}
