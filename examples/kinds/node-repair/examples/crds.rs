//! Prints the kind's CRD, which `phasegate plugin build` puts into the component.

use node_repair::api::{self, Spec, Status};

fn main() {
    let crd = phasegate_sdk::crd::Crd::new::<Spec, Status>(api::kind(), "noderepairjobs");
    let crd = crd.column("Phase", "string", ".status.phase").column("Reason", "string", ".status.reason");
    println!("[{}]", crd.build());
}
