//! An ImagePrePullJob's spec.

use kubeedge::image::Reference;
use kubeedge::{Problems, Targeting};
use phasegate_sdk::SecretRef;
use serde::Deserialize;

const MAX_IMAGES: usize = 256;
/// With pod steps each try is a step, and a task has a limited number of those.
const MAX_RETRIES: u32 = 50;

/// Pulls container images onto each chosen node.
#[derive(Debug, Default, Deserialize)]
#[cfg_attr(not(target_family = "wasm"), derive(schemars::JsonSchema))]
#[serde(default)]
pub struct Spec {
    /// What to pull, and where.
    #[serde(rename = "imagePrePullTemplate")]
    pub template: Template,
}

#[derive(Debug, Default, Deserialize)]
#[cfg_attr(not(target_family = "wasm"), derive(schemars::JsonSchema))]
#[serde(default, rename_all = "camelCase")]
pub struct Template {
    /// The images, at most 256. One that a node already has is not pulled again. Required.
    images: Vec<String>,
    /// Resources whose use must be low enough: cpu, mem, disk. Default disk; an empty list checks nothing.
    check_items: Option<Vec<String>>,
    /// One pull Secret, as namespace/name. The plugin's grants must name it.
    image_secrets: String,
    /// Further tries for images that fail, at most 50. Default 0.
    retry_times: i32,
    #[serde(flatten)]
    pub targeting: Targeting,
}

impl Template {
    pub fn problems(&self) -> Problems {
        let mut problems = Problems::default();
        if self.images.is_empty() {
            problems.add("set the field imagePrePullTemplate.images, with at least one image");
        } else if self.images.len() > MAX_IMAGES {
            problems.add(format!("the job names {} images; the limit is {MAX_IMAGES}", self.images.len()));
        }
        for image in self.images.iter().filter(|image| Reference::parse(image).is_none()) {
            problems.add(format!("{image:?} is not an image reference"));
        }
        if self.retries() > MAX_RETRIES {
            problems.add(format!("retryTimes is {}; the limit is {MAX_RETRIES}", self.retry_times));
        }
        problems.note(self.secret());
        problems.check_items(&self.check_items());
        problems
    }

    /// In the job's order; a repeated image counts once.
    pub fn images(&self) -> Vec<String> {
        let images = self.images.iter().take(MAX_IMAGES).enumerate();
        images.filter(|(index, image)| !self.images[..*index].contains(image)).map(|(_, image)| image.clone()).collect()
    }

    pub fn check_items(&self) -> Vec<String> {
        self.check_items.clone().unwrap_or_else(|| vec!["disk".into()])
    }

    pub fn retries(&self) -> u32 {
        self.retry_times.try_into().unwrap_or(0)
    }

    pub fn secret(&self) -> Result<Option<SecretRef>, String> {
        kubeedge::secret_named(&self.image_secrets, "imageSecrets")
    }
}
