//! Shows what a version would do to its CRDs, for `diff`, `push` and `rollback`.

use console::style;
use phasegate_install::crds::{Action, CrdPlan, PlannedCrd};

use crate::global::{printable, warn};

const MAX_LINES: usize = 50;

pub fn print_changes(plan: &CrdPlan) {
    for crd in &plan.crds {
        let PlannedCrd { name, action, changes, lacks, .. } = crd;
        match action {
            Action::Create => println!("CRD {name} is new."),
            Action::Replace => print_list(&format!("CRD {name} changes"), changes),
            Action::Keep => {
                print_list(&format!("CRD {name} stays as it is, since under the component's own"), &misfits(crd));
            }
            Action::Foreign => print_list(&format!("CRD {name} is not this plugin's to change, and under it"), lacks),
        }
        if *action == Action::Replace && crd.adds_rules {
            warn(&format!(
                "the new CEL rules of {name} are not checked against its objects. They remove no data, but the API \
                 server refuses a write that changes a value and leaves it breaking one"
            ));
        }
    }
}

/// Returns whether there was anything to print.
pub fn print_misfits(plan: &CrdPlan) -> bool {
    let replaced = plan.crds.iter().filter(|crd| crd.action == Action::Replace);
    let lines: Vec<_> = replaced.flat_map(misfits).chain(plan.stranded.iter().map(ToString::to_string)).collect();
    print_list("It does not fit what the cluster holds", &lines);
    !lines.is_empty()
}

fn misfits(crd: &PlannedCrd) -> Vec<String> {
    crd.obstacles.iter().cloned().chain(crd.findings.iter().map(ToString::to_string)).collect()
}

pub fn print_list(title: &str, lines: &[String]) {
    if lines.is_empty() {
        return;
    }
    println!("{}", style(format!("{title}:")).bold());
    lines.iter().take(MAX_LINES).for_each(|line| println!("  {}", printable(&phasegate_api::abridge(line))));
    if lines.len() > MAX_LINES {
        println!("  and {} more", lines.len() - MAX_LINES);
    }
}
