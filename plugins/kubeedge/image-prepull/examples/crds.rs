//! Prints this plugin's CustomResourceDefinitions as a JSON array.

fn main() {
    println!("{:#}", phasegate_sdk::json!([image_prepull::crd()]));
}
