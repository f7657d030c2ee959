//! Passes on a watch event by event, late or not at all.

use std::io;
use std::sync::Arc;

use bytes::Bytes;
use futures::{Stream, TryStreamExt, stream};
use tokio::io::AsyncBufReadExt;
use tokio::sync::{broadcast, mpsc};
use tokio::time::Instant;
use tokio_util::io::StreamReader;
use tokio_util::task::AbortOnDropHandle;

use super::{Fault, Match, Request, Shared};

/// As the API server ends a watch whose version it no longer has.
const EXPIRED: &str = concat!(
    r#"{"type":"ERROR","object":{"kind":"Status","apiVersion":"v1","metadata":{},"status":"Failure","#,
    r#""message":"too old resource version","reason":"Expired","code":410}}"#,
    "\n"
);

#[derive(Clone, Copy)]
pub(super) enum Ending {
    Drop,
    Expire,
}

type Arrival = (Instant, io::Result<Bytes>);

struct Watch {
    request: Request,
    shared: Arc<Shared>,
    arrivals: mpsc::UnboundedReceiver<Arrival>,
    _reader: AbortOnDropHandle<()>,
}

/// The body for the client, from the API server's reply of JSON lines.
pub(super) fn relay(
    request: Request,
    reply: reqwest::Response,
    shared: Arc<Shared>,
) -> impl Stream<Item = io::Result<Bytes>> {
    let (sender, arrivals) = mpsc::unbounded_channel();
    let reader = AbortOnDropHandle::new(tokio::spawn(read_events(reply, sender)));
    let endings = shared.endings.subscribe();
    let watch = Watch { request: request.clone(), shared, arrivals, _reader: reader };
    stream::unfold(Some((watch, endings, request)), |state| async {
        let (mut watch, mut endings, request) = state?;
        tokio::select! {
            biased;
            ending = ending_of(&request, &mut endings) => Some(match ending {
                Ending::Drop => (Err(io::ErrorKind::ConnectionReset.into()), None),
                Ending::Expire => (Ok(EXPIRED.into()), None),
            }),
            event = watch.next_event() => Some((event?, Some((watch, endings, request)))),
        }
    })
}

impl Watch {
    async fn next_event(&mut self) -> Option<io::Result<Bytes>> {
        let (arrived, event) = self.arrivals.recv().await?;
        for rule in self.shared.rules.for_event(&self.request) {
            rule.count_hit();
            match rule.fault {
                Fault::DelayEvents(delay) => tokio::time::sleep_until(arrived + delay).await,
                _ => rule.lifted.cancelled().await,
            }
        }
        Some(event)
    }
}

/// Reads ahead, so that a delay is the same for each event and does not add up.
async fn read_events(reply: reqwest::Response, arrivals: mpsc::UnboundedSender<Arrival>) {
    let mut lines = StreamReader::new(reply.bytes_stream().map_err(io::Error::other));
    loop {
        let mut line = Vec::new();
        let read = lines.read_until(b'\n', &mut line).await;
        let is_last = read.is_err();
        if matches!(read, Ok(0)) || arrivals.send((Instant::now(), read.map(|_| line.into()))).is_err() || is_last {
            return;
        }
    }
}

async fn ending_of(watch: &Request, endings: &mut broadcast::Receiver<(Match, Ending)>) -> Ending {
    loop {
        match endings.recv().await {
            Ok((watches, ending)) if watches.covers(watch) => return ending,
            Ok(_) => {}
            Err(_) => return Ending::Drop,
        }
    }
}
