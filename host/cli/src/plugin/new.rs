//! `phasegate plugin new`.

use std::path::PathBuf;

use anyhow::Result;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use phasegate_project::{Language, scaffold};

#[derive(clap::Args)]
pub struct Args {
    /// The folder to make. Its last part is the plugin's name, such as node-repair
    #[arg(value_name = "NAME")]
    dir: PathBuf,
    #[command(flatten)]
    world: World,
    /// The language to write it in
    #[arg(long, default_value = "rust", value_parser = languages())]
    lang: Language,
    /// The API group of a new kind, and the prefix of the project's labels
    #[arg(long, default_value = "example.com")]
    group: String,
}

#[derive(clap::Args)]
#[group(required = true, multiple = false)]
struct World {
    /// A rule that holds other plugins' jobs or nodes
    #[arg(long)]
    guard: bool,
    /// A new kind that works through Kubernetes objects
    #[arg(long)]
    job: bool,
    /// A new kind that sends tasks to nodes
    #[arg(long)]
    node_job: bool,
}

fn languages() -> impl TypedValueParser<Value = Language> {
    PossibleValuesParser::new(Language::ALL.map(Language::name))
        .try_map(|name| Language::ALL.into_iter().find(|language| language.name() == name).ok_or("no such language"))
}

pub fn run(Args { dir, world, lang, group }: Args) -> Result<()> {
    let world = match world {
        World { guard: true, .. } => phasegate_api::World::Guard,
        World { job: true, .. } => phasegate_api::World::Job,
        World { .. } => phasegate_api::World::NodeJob,
    };
    let what = scaffold::create(&dir, lang, world, &group)?;
    println!("Made {}, a {what}. Its code starts in {}. In that folder:\n", dir.display(), lang.entry());
    println!("  phasegate plugin build\n  phasegate plugin test\n  phasegate plugin push");
    Ok(())
}
