//! A Plan's version, from its spec or its channel.

use phasegate_sdk::{Context, SourceReply, SourceRequest};

use crate::settings::Settings;
use crate::spec::Spec;
use crate::{check, names};

/// `None` until the channel has answered for the first time. The error says why there is no version.
pub fn version(cx: &Context<Settings>, spec: &Spec) -> Result<Option<String>, String> {
    let (channel, failed) =
        (&spec.channel, |why: String| format!("the channel {} gives no version: {why}", spec.channel));
    let written = match (spec.version.as_str(), channel.as_str()) {
        ("", "") => return Err("the Plan needs spec.version or spec.channel".into()),
        ("", _) => match cx.fetch(&SourceRequest::at(channel)) {
            SourceReply::Pending => return Ok(None),
            SourceReply::Answered { status: 302, body: target, .. } => {
                last_segment(target.split(['?', '#']).next().unwrap_or_default())
                    .replace("%2B", "+")
                    .replace("%2b", "+")
            }
            SourceReply::Answered { status: 200..400, .. } => last_segment(channel).into(),
            SourceReply::Answered { status, .. } => return Err(failed(format!("it answers with HTTP {status}"))),
            SourceReply::Failed(why) => return Err(failed(why)),
        },
        (version, _) => version.into(),
    };
    let version = written.replace('+', "-");
    match check::label(names::VERSION_LABEL, &version) {
        Ok(()) if !version.is_empty() => Ok(Some(version)),
        _ => Err(format!("the version {written:.80?} cannot be a label's value or an image's tag")),
    }
}

fn last_segment(url: &str) -> &str {
    url.trim_end_matches('/').rsplit('/').next().unwrap_or_default()
}
