//! Prints the definition of Campaign.

use campaign::{Spec, Status};
use phasegate_sdk::crd::Crd;
use phasegate_sdk::json;

fn main() {
    let mut campaign = Crd::new::<Spec, Status>(fleet::kind(campaign::KIND), "campaigns")
        .column("Phase", "string", ".status.phase")
        .column("Run", "integer", ".status.run.number")
        .column("Job", "string", ".status.job.name")
        .column("Next run", "string", ".status.schedule.next")
        .build();
    fleet::crd::add_message_column(&mut campaign);
    println!("{}", json!([campaign]));
}
