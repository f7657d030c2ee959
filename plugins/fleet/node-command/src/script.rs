//! The pod that runs a script.

use phasegate_sdk::{Value, json};

use crate::spec::Program;

const WRAPPER: &str = include_str!("wrapper.sh");

pub fn pod(program: &Program, skip_exit_codes: &[u8], env: &[(&str, &str)]) -> Value {
    let command = command_line(program, skip_exit_codes, "/dev/termination-log");
    let mut container = json!({
        "name": "script",
        "image": program.image,
        "command": command.iter().map(|word| literal(word)).collect::<Value>(),
        "env": env.iter().map(|(name, value)| json!({"name": name, "value": literal(value)})).collect::<Value>(),
    });
    if !program.privileged {
        container["securityContext"] = json!({"allowPrivilegeEscalation": false});
        return json!({"containers": [container]});
    }
    container["securityContext"] = json!({"privileged": true, "runAsUser": 0});
    container["volumeMounts"] = json!([{"name": "host", "mountPath": "/host"}]);
    json!({
        "containers": [container],
        "volumes": [{"name": "host", "hostPath": {"path": "/"}}],
        "hostPID": true,
        "hostIPC": true,
        "hostNetwork": true,
    })
}

/// The script and its arguments are words of their own, and are never pasted into the wrapper.
fn command_line(program: &Program, skip_exit_codes: &[u8], result_file: &str) -> Vec<String> {
    let skips = skip_exit_codes.iter().map(u8::to_string).collect::<Vec<_>>().join(" ");
    let wrapper = ["/bin/sh", "-c", WRAPPER, "phasegate", result_file, &skips];
    let script = ["/bin/sh", "-c", "--", &program.script, "script"];
    wrapper.into_iter().chain(script).map(String::from).chain(program.args.iter().cloned()).collect()
}

/// The kubelet expands `$(NAME)` in commands and variables, and reads `$$` as one dollar sign.
fn literal(text: &str) -> String {
    text.replace('$', "$$")
}

#[cfg(test)]
mod tests {
    use std::io::{BufRead, BufReader};
    use std::os::unix::process::CommandExt;
    use std::process::{Command, Stdio};

    use tempfile::NamedTempFile;

    use super::*;

    /// Like a container, it gets a process group of its own.
    fn wrapped(script: &str, args: &[&str], skips: &[u8]) -> (Command, NamedTempFile) {
        let args = args.iter().map(|&arg| arg.into()).collect();
        let (program, file) =
            (Program { script: script.into(), args, ..Program::default() }, NamedTempFile::new().unwrap());
        let words = command_line(&program, skips, file.path().to_str().unwrap());
        let mut command = Command::new(&words[0]);
        command.args(&words[1..]).process_group(0).stdout(Stdio::piped());
        (command, file)
    }

    fn message(file: &NamedTempFile) -> Value {
        let bytes = std::fs::read(file).unwrap();
        assert!(bytes.len() <= 4096, "the kubelet would cut {} bytes", bytes.len());
        serde_json::from_str(&String::from_utf8_lossy(&bytes)).unwrap()
    }

    /// The container's exit code and its termination message.
    fn run(script: &str, args: &[&str], skips: &[u8]) -> (i32, Value) {
        let (mut command, file) = wrapped(script, args, skips);
        (command.output().unwrap().status.code().unwrap(), message(&file))
    }

    #[test]
    fn the_exit_code_and_both_streams_are_kept_on_success_and_on_failure() {
        assert_eq!(run("true", &[], &[]), (0, json!({"exitCode": 0, "printed": ""})));
        assert_eq!(run("echo a:b; echo c >&2; exit 3", &[], &[]), (3, json!({"exitCode": 3, "printed": "a:b\nc\n"})));
        assert_eq!(run("-x", &[], &[]).0, 127);
    }

    #[test]
    fn arguments_and_output_stay_text() {
        let args = ["$(id) `id` $HOME", "\"},\"skip\":\"x", "a\\b\t%s *", "", "-n é"];
        let printed = args.map(|arg| format!("{arg}\n")).concat();
        assert_eq!(run(r#"printf '%s\n' "$@""#, &args, &[]), (0, json!({"exitCode": 0, "printed": printed})));
        assert_eq!(run(r"printf 'a\033[2J\r\n\000\377\n'", &[], &[]).1["printed"], "a?[2J\n\u{fffd}\n");
    }

    #[test]
    fn only_the_codes_that_the_job_names_skip_the_node() {
        let (code, result) = run("exit 10", &[], &[7, 10]);
        assert_eq!(
            (code, &result["exitCode"], &result["skip"]),
            (0, &json!(10), &json!("the check exited with code 10"))
        );
        assert_eq!(run("exit 1", &[], &[7, 10]), (1, json!({"exitCode": 1, "printed": ""})));
    }

    #[test]
    fn the_end_of_the_longest_output_fits_a_termination_message_and_all_of_it_reaches_the_log() {
        let (mut command, file) = wrapped(r#"yes '"' | head -c 99999; exit 255"#, &[], &[255]);
        assert_eq!(command.output().unwrap().stdout.len(), 99_999);
        assert_eq!(message(&file)["printed"].as_str().unwrap().trim(), ["\""; 1000].join("\n"));
    }

    #[test]
    fn a_script_is_told_when_its_pod_stops() {
        let (mut command, file) = wrapped("trap 'echo bye; exit 9' TERM; (echo up; exec sleep 60) & wait", &[], &[]);
        let mut wrapper = command.spawn().unwrap();
        let mut log = BufReader::new(wrapper.stdout.take().unwrap());
        log.read_line(&mut String::new()).unwrap();
        Command::new("/bin/sh").args(["-c", &format!("kill {}", wrapper.id())]).status().unwrap();
        assert_eq!(wrapper.wait().unwrap().code(), Some(9));
        assert_eq!(message(&file), json!({"exitCode": 9, "printed": "up\nbye\n"}));
    }

    #[test]
    fn no_script_starts_in_an_image_that_lacks_a_tool() {
        let (mut command, file) = wrapped("echo started", &[], &[]);
        let output = command.env("PATH", "/nowhere").output().unwrap();
        assert_eq!((output.status.code(), output.stdout.len()), (Some(127), 0));
        assert!(std::fs::read_to_string(file).unwrap().starts_with("the image has no tee"));
    }
}
