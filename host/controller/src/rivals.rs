//! Another controller for a kind that we serve.
//!
//! The host's writes are guarded by version, so none can land on a rival's write unseen. Once it has seen one it
//! writes no more status, and so the evidence stays on the job, through restarts too.

use phasegate_api::names::annotation;
use phasegate_cluster::Object;
use phasegate_contract::JobKind;

use crate::annotations::annotate_command;

/// Why an unfinished job must send no more work, if someone else has written status that is the plugin's alone.
pub fn rival(job: &Object, kind: &JobKind) -> Option<String> {
    let has_stopped = |manager: &str| job.annotation(annotation::TAKEN_FROM).split(',').any(|it| it.trim() == manager);
    let mut writers = job.status_writers.iter().filter(|writer| !has_stopped(&writer.manager));
    let (manager, key) = writers.find_map(|writer| {
        Some((&writer.manager, writer.keys.iter().find(|key| kind.exclusive_status.contains(key))?))
    })?;
    if kind.is_final(&job.string_at(&kind.phase_field)) {
        return None;
    }
    let beside = if kind.declared_group.is_empty() { "To run beside it, use `serveAs`. " } else { "" };
    Some(format!(
        "another controller, {manager:?}, has written this job's status.{key}, so no more work is sent. {beside}\
         If it has been turned off, go on with `{} --overwrite`",
        annotate_command(job, &format!("{}={}", annotation::TAKEN_FROM, taken_from(job)))
    ))
}

/// Every other writer so far, quoted for a shell.
fn taken_from(job: &Object) -> String {
    let managers: Vec<_> = job.status_writers.iter().map(|writer| writer.manager.as_str()).collect();
    format!("'{}'", managers.join(",").replace('\'', r"'\''"))
}
