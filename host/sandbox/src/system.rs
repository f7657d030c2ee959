//! What stands in for the operating system during one call: a clock, a stream of random bytes, and two outputs.

use std::sync::Arc;

use serde::Deserialize;
use sha2::{Digest, Sha256};

/// Go's runtime takes a monotonic clock at zero for a broken one.
const FIRST_INSTANT: u64 = 1_000_000_000;
/// Each look at the monotonic clock moves it, so that a loop which waits without sleeping ends too.
const NANOS_PER_READING: u64 = 1000;
/// Output is kept this far beyond the log's limit, so that a Secret's value which crosses the limit is still scrubbed.
const MAX_SECRET_BYTES: usize = 1 << 20;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Output {
    Standard,
    Error,
}

/// What a guest's handle stands for.
#[derive(Clone, Copy)]
pub enum Handle {
    Stream(Output),
    /// A pollable that is ready from this instant on.
    Timer(u64),
    /// Standard input, the network, or a pollable that is always ready.
    Inert,
}

pub struct System {
    /// The job's JSON, until the first random bytes are asked for.
    job: Option<Arc<str>>,
    random: [u8; 32],
    instant: u64,
    handles: Vec<Handle>,
    /// Runs of output that are not in the log yet. A sensitive value may span writes and lines, so they stay whole.
    unlogged: Vec<(Output, Vec<u8>)>,
    output_bytes_left: usize,
}

impl System {
    pub fn new(log_bytes: usize) -> Self {
        Self {
            job: None,
            random: [0; 32],
            instant: FIRST_INSTANT,
            handles: Vec::new(),
            unlogged: Vec::new(),
            output_bytes_left: log_bytes.saturating_add(MAX_SECRET_BYTES),
        }
    }

    /// The seed is the job's UID. Two jobs then draw different names, and a repeated call gives the same answer.
    pub fn seed_from(&mut self, job: Arc<str>) {
        self.job = Some(job);
    }

    pub fn random_bytes(&mut self, count: usize) -> Vec<u8> {
        if let Some(job) = self.job.take() {
            self.random = Sha256::digest(uid_of(&job)).into();
        }
        let next_block = || {
            self.random = Sha256::digest(self.random).into();
            self.random
        };
        std::iter::repeat_with(next_block).flatten().take(count).collect()
    }

    pub fn random_u64(&mut self) -> u64 {
        self.random_bytes(size_of::<u64>()).into_iter().fold(0, |number, byte| number << 8 | u64::from(byte))
    }

    /// Reads the monotonic clock, in nanoseconds.
    pub fn instant(&mut self) -> u64 {
        self.instant = self.instant.saturating_add(NANOS_PER_READING);
        self.instant
    }

    pub fn open(&mut self, handle: Handle) -> u32 {
        self.handles.push(handle);
        (self.handles.len() - 1) as u32
    }

    fn deadline(&self, pollable: u32) -> u64 {
        match self.handles.get(pollable as usize) {
            Some(Handle::Timer(deadline)) => *deadline,
            _ => 0,
        }
    }

    pub fn is_ready(&mut self, pollable: u32) -> bool {
        self.deadline(pollable) <= self.instant()
    }

    /// Moves the monotonic clock to the first deadline instead of waiting. Returns the places of those that are ready.
    pub fn poll(&mut self, pollables: &[u32]) -> Vec<u32> {
        let deadlines = pollables.iter().map(|pollable| self.deadline(*pollable));
        let instant = self.instant.max(deadlines.clone().min().unwrap_or_default());
        let ready = (0..).zip(deadlines).filter(|(_, deadline)| *deadline <= instant).map(|(place, _)| place).collect();
        self.instant = instant;
        ready
    }

    pub fn write(&mut self, stream: u32, bytes: &[u8]) {
        let Some(&Handle::Stream(output)) = self.handles.get(stream as usize) else { return };
        let bytes = &bytes[..bytes.len().min(self.output_bytes_left)];
        self.output_bytes_left -= bytes.len();
        match self.unlogged.last_mut() {
            _ if bytes.is_empty() => {}
            Some((last, run)) if *last == output => run.extend(bytes),
            _ => {
                self.output_bytes_left = self.output_bytes_left.saturating_sub(size_of::<(Output, Vec<u8>)>());
                self.unlogged.push((output, bytes.into()));
            }
        }
    }

    pub fn take_output(&mut self) -> Vec<(Output, Vec<u8>)> {
        std::mem::take(&mut self.unlogged)
    }
}

fn uid_of(job: &str) -> String {
    #[derive(Deserialize)]
    struct Job {
        metadata: Metadata,
    }
    #[derive(Deserialize)]
    struct Metadata {
        uid: String,
    }
    serde_json::from_str::<Job>(job).map(|job| job.metadata.uid).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn random_bytes_depend_on_the_job_s_uid_alone() {
        let draws = |job: &str| {
            let mut system = System::new(0);
            system.seed_from(job.into());
            [system.random_u64(), system.random_u64()]
        };
        let first = draws(r#"{"metadata": {"uid": "a"}}"#);
        assert_eq!(first, draws(r#"{"metadata": {"uid": "a", "resourceVersion": "7"}, "status": {}}"#));
        assert!(first != draws(r#"{"metadata": {"uid": "b"}}"#) && first[0] != first[1]);
    }

    #[test]
    fn a_poll_moves_the_clock_only_as_far_as_the_first_deadline() {
        let mut system = System::new(0);
        let [late, early] = [9, 5].map(|seconds| system.open(Handle::Timer(seconds * 1_000_000_000)));
        let ready = system.open(Handle::Inert);
        assert_eq!((system.poll(&[late, early, ready]), system.is_ready(early)), (vec![2], false));
        assert_eq!((system.poll(&[late, early]), system.is_ready(late)), (vec![1], false));
    }
}
