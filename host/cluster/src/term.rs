//! The tasks of one term of leadership, which end together.

use std::panic::AssertUnwindSafe;

use futures::FutureExt;
use tokio::runtime::Handle;
use tokio::sync::watch;
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;
use tracing::Instrument;

/// Why a term cannot go on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TermFailure {
    /// Whatever the task was responsible for would stand still, with nothing to show for it.
    Panicked,
    /// The cluster has gone back to an earlier state, so all that the term remembers may be of a lost future.
    Rewound,
}

/// Clones share the term.
#[derive(Clone)]
pub struct Term {
    /// A read may come from a thread outside the runtime, and still has to start a watch.
    runtime: Handle,
    stop: CancellationToken,
    failure: watch::Sender<Option<TermFailure>>,
}

impl Term {
    /// Must be called within a runtime.
    pub fn begin() -> Self {
        Self { runtime: Handle::current(), stop: CancellationToken::new(), failure: watch::Sender::new(None) }
    }

    /// Runs a task until it ends or the term does. If it panics, the term fails.
    pub fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) -> JoinHandle<()> {
        // Each wrapper below would hold room for a copy of it.
        let (term, task) = (self.clone(), Box::pin(task));
        let guarded = async move {
            if let Some(Err(_)) = term.stop.run_until_cancelled(AssertUnwindSafe(task).catch_unwind()).await {
                term.fail(TermFailure::Panicked);
            }
        };
        self.runtime.spawn(guarded.in_current_span())
    }

    pub(crate) fn fail(&self, failure: TermFailure) {
        self.failure.send_modify(|first| *first = first.or(Some(failure)));
    }

    /// Resolves to the first failure.
    pub async fn failed(&self) -> TermFailure {
        let mut failures = self.failure.subscribe();
        loop {
            if let Some(failure) = *failures.borrow_and_update() {
                return failure;
            }
            failures.changed().await.expect("`self` holds the sender");
        }
    }

    pub fn end(&self) {
        self.stop.cancel();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_panic_fails_the_term_and_an_ordinary_end_does_not() {
        let term = Term::begin();
        term.spawn(async {}).await.unwrap();
        term.spawn(std::future::pending()).abort();
        assert_eq!(term.failed().now_or_never(), None);

        term.spawn(async { panic!("on purpose") });
        assert_eq!(term.failed().await, TermFailure::Panicked);
    }
}
