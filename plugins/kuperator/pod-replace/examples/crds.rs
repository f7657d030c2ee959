//! Prints this plugin's CustomResourceDefinitions as a JSON array.

use phasegate_sdk::crd::Crd;
use phasegate_sdk::json;
use pod_replace::api::{self, Spec, Status};

fn main() {
    let crd = Crd::new::<Spec, Status>(api::kind(), "operationjobs")
        .namespaced()
        .short_name("opj")
        .column("Action", "string", ".spec.action")
        .column("Progress", "string", ".status.progress")
        .column("Pods", "integer", ".status.totalPodCount")
        .column("Succeeded", "integer", ".status.succeededPodCount")
        .column("Failed", "integer", ".status.failedPodCount");
    println!("{}", json!([crd.build()]));
}
