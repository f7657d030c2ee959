//! Prints this plugin's CustomResourceDefinitions as a JSON array.

fn main() {
    println!("{:#}", phasegate_sdk::json!([upgrade_plan::crd()]));
}
