//! Habits of every command's output.

use crate::harness::phasegate;

#[test]
fn a_closed_pipe_ends_a_command_without_a_panic() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output = phasegate(&["install", "--plugins", "all", "--print"]).stdout(writer).output().unwrap();
    let stderr = String::from_utf8_lossy(&output.stderr);
    // A shell reports 141 for a command that SIGPIPE ended.
    assert_eq!((output.status.code(), &*stderr), (Some(141), ""));
}
