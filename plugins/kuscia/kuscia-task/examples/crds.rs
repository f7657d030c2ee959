//! Prints the definitions of KusciaTask and AppImage.

use kuscia::app_image::AppImage;
use kuscia::task::{Spec, Status};
use phasegate_sdk::crd::Crd;
use phasegate_sdk::{Value, json};

fn main() {
    let task = Crd::new::<Spec, Status>(kuscia::task_kind(), "kusciatasks")
        .namespaced()
        .short_name("kt")
        .column("Job", "string", r".metadata.annotations.kuscia\.secretflow/job-id")
        .column("Alias", "string", r".metadata.annotations.kuscia\.secretflow/task-alias")
        .column("Phase", "string", ".status.phase")
        .column("Reason", "string", ".status.reason")
        .column("Completed", "date", ".status.completionTime");
    let app_image = Crd::new::<AppImage, Value>(kuscia::app_image_kind(), "appimages")
        .short_name("aimg")
        .column("Image", "string", ".spec.image.name")
        .column("Tag", "string", ".spec.image.tag");
    println!("{}", json!([task.build(), without_status(app_image.build())]));
}

fn without_status(mut definition: Value) -> Value {
    for (parent, field) in [("", "subresources"), ("/schema/openAPIV3Schema/properties", "status")] {
        if let Some(Value::Object(fields)) = definition["spec"]["versions"][0].pointer_mut(parent) {
            fields.remove(field);
        }
    }
    definition
}
