//! Prints this plugin's CustomResourceDefinitions as a JSON array.

fn main() {
    println!("{:#}", phasegate_sdk::json!([node_reboot::crd()]));
}
