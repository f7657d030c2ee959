//! What the three kinds share is tested here too, through this one.

mod delivered;
mod nodes;
mod phases;
mod plans;
mod reverts;
mod steps;

use phasegate_sdk::{Value, json};

type Bench = kubeedge::testing::Bench<crate::NodeUpgrade>;

/// A valid job for the node `kiln`, with `fields` set. A null removes a field.
fn job(fields: Value) -> Bench {
    let mut bench = Bench::new(json!({"version": "v2.4.1", "nodeNames": ["kiln"]}));
    bench.scene.patch(&bench.job, json!({"spec": fields}));
    bench
}

fn digest(digit: char) -> String {
    format!("sha256:{}", digit.to_string().repeat(64))
}
