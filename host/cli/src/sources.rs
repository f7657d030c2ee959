//! `--source`, for the commands that run plugins here and not in the cluster.

use std::collections::HashMap;

use phasegate_api::SourceUrl;

#[derive(clap::Args)]
pub struct LocalSources {
    /// Reach the plugins' source NAME at this URL, such as that of a forwarded port; may be repeated
    #[arg(long = "source", id = "source_url", value_name = "NAME=URL", value_parser = named_url)]
    urls: Vec<(String, SourceUrl)>,
}

impl LocalSources {
    pub fn urls(&self) -> HashMap<String, SourceUrl> {
        self.urls.iter().cloned().collect()
    }
}

fn named_url(text: &str) -> Result<(String, SourceUrl), String> {
    let (name, url) = text.split_once('=').ok_or("write it like prometheus=http://localhost:9090")?;
    Ok((name.into(), url.parse()?))
}
