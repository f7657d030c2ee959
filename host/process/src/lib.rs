//! How both binaries behave as processes: their logs, their signals and how they report an error.

use std::io::IsTerminal;
use std::process::ExitCode;

use tokio::signal::unix::{SignalKind, signal};
use tracing_subscriber::EnvFilter;

/// The flags of a command that keeps running.
#[derive(Clone, Debug, clap::Args)]
pub struct Logging {
    /// Log JSON lines instead of text [default: when not on a terminal]. RUST_LOG sets the level
    #[arg(long, value_name = "BOOL", num_args = 0..=1, default_missing_value = "true")]
    log_json: Option<bool>,
}

impl Logging {
    pub fn start(&self) {
        let filter = EnvFilter::try_from_default_env().unwrap_or_else(|_| "info,kube_client=off".into());
        let logger = tracing_subscriber::fmt().with_env_filter(filter).with_writer(std::io::stderr);
        if self.log_json.unwrap_or_else(|| !std::io::stderr().is_terminal()) {
            logger.json().flatten_event(true).with_span_list(false).init();
        } else {
            logger.with_ansi(console::colors_enabled_stderr()).init();
        }
    }
}

/// Text from a job, a node or a plugin, with nothing in it that a terminal would obey.
pub fn printable(text: &str) -> String {
    // These change the direction of what follows, which would make a line read as another.
    let reorders = |c: char| matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    text.replace(|c: char| (c.is_control() && c != '\n' && c != '\t') || reorders(c), "\u{fffd}")
}

/// Starts listening now, and resolves at Ctrl-C or SIGTERM.
pub fn stop_signal() -> std::io::Result<impl Future<Output = ()>> {
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}

/// Prints the error that ends a command, with its causes.
pub fn fail(error: &anyhow::Error) -> ExitCode {
    eprintln!("error: {}", printable(&phasegate_api::abridge(&format!("{error:#}"))));
    ExitCode::FAILURE
}

/// `println!` panics once a reader such as `head` has gone. SIGPIPE stays ignored, as sockets and children need.
pub fn end_quietly_on_a_closed_pipe() {
    let report = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| match panic.payload_as_str() {
        Some(message) if message.starts_with("failed printing to stdout: Broken pipe") => std::process::exit(141),
        _ => report(panic),
    }));
}
