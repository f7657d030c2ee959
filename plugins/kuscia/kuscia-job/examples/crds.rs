//! Prints the definition of KusciaJob.

use kuscia_job::{Spec, Status};
use phasegate_sdk::crd::Crd;
use phasegate_sdk::json;

fn main() {
    let job = Crd::new::<Spec, Status>(kuscia::job_kind(), "kusciajobs")
        .namespaced()
        .short_name("kj")
        .column("Initiator", "string", ".spec.initiator")
        .column("Phase", "string", ".status.phase")
        .column("Reason", "string", ".status.reason")
        .column("Completed", "date", ".status.completionTime");
    println!("{}", json!([job.build()]));
}
