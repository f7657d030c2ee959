//! Takes the service's next binary out of an image.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use phasegate_contract::actions::Fetch;
use phasegate_oci::{Digest, Image, Source, architecture, parse_reference, platform};

use crate::protocol::{Attempt, Outcome};
use crate::service::Service;
use crate::{Agent, files};

/// The longest that a fetch may take. The task's own timeout is usually far shorter.
const FETCH_TIMEOUT: Duration = Duration::from_secs(6 * 3600);

pub(super) async fn run(agent: &Agent, service: Service<'_>, fetch: &Fetch, attempt: &Attempt<'_>) -> Result<Outcome> {
    let job = agent.make_room_for(&attempt.task.spec.job)?;
    // Remove any earlier download first, so that it cannot be taken for this one if this one fails.
    files::remove(&job.binary())?;
    if let Some(outcome) = super::undo::fetch_from_backup(agent, service, fetch, &job).await? {
        return Ok(outcome);
    }
    let expected = expected_digest(fetch, architecture())?;
    let source =
        Source::new(&parse_reference(&fetch.image)?, &agent.config.mirrors, &agent.keyring(attempt.secrets).await?)?;
    let image = Image::resolve(source, &platform()).await?;
    if let Some(expected) = expected {
        let (name, local) = (&fetch.image, image.digest());
        ensure!(
            image.has_digest(&expected),
            "image digest of {name} is not correct, local: {local}, expected: {expected}"
        );
    }
    let partial = job.binary().with_extension("partial");
    let path = service.profile.binary_in_image.as_ref().unwrap_or(&service.profile.binary);
    tokio::time::timeout(FETCH_TIMEOUT, image.extract(path, &partial))
        .await
        .context("the download took over 6 hours")??;
    let keep = move || {
        std::fs::File::open(&partial)?.sync_all()?;
        Ok(files::rename(&partial, &job.binary())?)
    };
    files::in_background(keep).await?;
    Ok(Outcome { message: format!("fetched {}", image.digest()), ..Outcome::succeeded() })
}

fn expected_digest(fetch: &Fetch, architecture: &str) -> Result<Option<Digest>> {
    if fetch.digests.is_empty() {
        return Ok(None);
    }
    let digest = fetch.digests.get(architecture).filter(|digest| !digest.is_empty());
    Ok(Some(
        digest.with_context(|| format!("unsupported the arch {architecture} to verify the image digest"))?.parse()?,
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_digest_for_another_architecture_only_is_an_error() {
        let digest = Digest::of(b"image");
        let fetch = Fetch { digests: [("amd64".into(), digest.to_string())].into(), ..Fetch::new("team/app") };
        assert_eq!(expected_digest(&fetch, "amd64").unwrap(), Some(digest));
        let error = expected_digest(&fetch, "arm64").unwrap_err();
        assert_eq!(error.to_string(), "unsupported the arch arm64 to verify the image digest");
    }
}
