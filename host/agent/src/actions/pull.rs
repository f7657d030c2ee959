//! Pulls images through the container runtime.

use std::time::Duration;

use anyhow::{Result, ensure};
use phasegate_contract::actions::{Pull, Pulled, PulledImage};
use phasegate_contract::truncate;
use phasegate_oci::{Keyring, parse_reference};

use crate::Agent;
use crate::cri::{self, Runtime};
use crate::protocol::{Attempt, Outcome};

const MAX_IMAGES: usize = 1000;
/// For all reasons together, so that the task stays far below the size that etcd accepts.
const REASON_BYTES: usize = 128 << 10;
const RETRY_DELAY: Duration = Duration::from_millis(500);

pub(super) async fn run(agent: &Agent, pull: &Pull, attempt: &Attempt<'_>) -> Result<Outcome> {
    let count = pull.images.len();
    ensure!(count <= MAX_IMAGES, "the step lists {count} images; the limit is {MAX_IMAGES}");
    let runtime = Runtime::connect(&cri::socket(agent.config.cri_socket.as_deref(), &agent.host)?).await?;
    let mut images: Vec<_> =
        pull.images.iter().map(|image| PulledImage { image: image.clone(), ..<_>::default() }).collect();
    for pass in 0..=pull.retries {
        if pass > 0 {
            tokio::time::sleep(RETRY_DELAY).await;
        }
        let keyring = agent.keyring(attempt.secrets).await?;
        for image in images.iter_mut().filter(|image| !image.present) {
            let error = ensure_present(&runtime, &image.image, &keyring).await.err();
            image.present = error.is_none();
            image.reason = error
                .map_or_else(String::new, |error| truncate(&format!("{error:#}"), (REASON_BYTES / count).min(1024)));
        }
        if images.iter().all(|image| image.present) {
            return Ok(Outcome::succeeded().with_output(Pulled { images }));
        }
    }
    Ok(Outcome::failed("there were some failures when pulling images").with_output(Pulled { images }))
}

/// The runtime gets the name as it was written, since runtimes have their own rules for short names.
async fn ensure_present(runtime: &Runtime, image: &str, keyring: &Keyring) -> Result<()> {
    let reference = parse_reference(image)?;
    if runtime.has(image).await? {
        return Ok(());
    }
    let logins = keyring.logins_for(&reference);
    let mut result = runtime.pull(image, logins.first()).await;
    for login in logins.iter().skip(1) {
        if result.is_err() {
            result = runtime.pull(image, Some(login)).await;
        }
    }
    result
}
