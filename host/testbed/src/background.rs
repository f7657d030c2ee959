//! A server on a thread of its own, so that it keeps serving while its caller blocks.

use std::thread::JoinHandle;

use anyhow::Result;
use tokio::sync::oneshot;

/// Dropping this ends the server and every task that it spawned.
pub(crate) struct Background(Option<(oneshot::Sender<()>, JoinHandle<()>)>);

impl Background {
    pub fn spawn(server: impl Future<Output = Result<()>> + Send + 'static) -> Result<Self> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let (stop, stopped) = oneshot::channel();
        let serve = async {
            tokio::select! {
                Err(error) = server => eprintln!("a testbed server failed: {error:#}"),
                _ = stopped => {}
            }
        };
        Ok(Self(Some((stop, std::thread::spawn(move || runtime.block_on(serve))))))
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.0.take() {
            drop(stop);
            let _ = thread.join();
        }
    }
}
