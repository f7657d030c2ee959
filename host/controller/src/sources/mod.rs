//! Reads outside the cluster. Each distinct request is a subscription, which a task of its own keeps fetching.
//!
//! ```text
//! call ─▶ Subscriptions::read ─▶ Feed: one source of one plugin ─▶ a task for each request ─▶ Fetcher ─▶ server
//!   ▲                                                                     │
//!   └────────────────────── woken when the reply changes ─────────────────┘
//! ```

mod credentials;
mod feed;
mod fetcher;

use std::collections::HashMap;
use std::sync::{Arc, OnceLock, Weak};

use parking_lot::Mutex;
use phasegate_api::{Source, SourceUrl};
use phasegate_cluster::{Interest, Reader, Term};
use phasegate_contract::{SourceReply, SourceRequest};

use self::credentials::Credentials;
use self::feed::Feed;
use self::fetcher::Fetcher;
use crate::metrics::Metrics;

pub struct Subscriptions {
    reader: Reader,
    /// Where the Secrets are.
    namespace: String,
    metrics: Arc<Metrics>,
    term: Term,
    /// A feed lives while it has a request. Plugins share none, so that one cannot use up another's limits.
    feeds: Mutex<HashMap<FeedKey, Weak<Feed>>>,
    /// Set for a command, which runs where the cluster's own addresses may lead nowhere.
    local_urls: OnceLock<HashMap<String, SourceUrl>>,
}

#[derive(PartialEq, Eq, Hash)]
struct FeedKey {
    plugin: String,
    name: String,
    source: Source,
}

impl Subscriptions {
    pub fn new(reader: &Reader, namespace: &str, metrics: &Arc<Metrics>, term: &Term) -> Self {
        Self {
            reader: reader.clone(),
            namespace: namespace.into(),
            metrics: metrics.clone(),
            term: term.clone(),
            feeds: Mutex::default(),
            local_urls: OnceLock::new(),
        }
    }

    /// Has a command reach the sources of these names at other URLs, such as those of forwarded ports.
    pub fn reach_at(&self, urls: HashMap<String, SourceUrl>) {
        self.local_urls.get_or_init(|| urls);
    }

    /// The latest reply, at once. `interest` goes stale when it changes.
    pub fn read(
        &self,
        plugin: &str,
        source: &Source,
        request: &SourceRequest,
        interest: &Arc<Interest>,
    ) -> SourceReply {
        self.feed(FeedKey { plugin: plugin.into(), name: request.source.clone(), source: source.clone() })
            .read(request, interest, &self.term)
    }

    fn feed(&self, key: FeedKey) -> Arc<Feed> {
        let mut feeds = self.feeds.lock();
        if let Some(feed) = feeds.get(&key).and_then(Weak::upgrade) {
            return feed;
        }
        feeds.retain(|_, feed| feed.strong_count() > 0);
        let (mut source, mut advice) = (key.source.clone(), String::new());
        match self.local_urls.get().map(|urls| urls.get(&key.name)) {
            Some(Some(url)) => source.url = url.clone(),
            Some(None) => {
                advice = format!("; if only the cluster can, forward a port and add --source {}=URL", key.name)
            }
            None => {}
        }
        let credentials = source.secret.as_ref().map(|name| Credentials::new(&self.reader, &self.namespace, name));
        let feed = Arc::new(Feed::new(&key.plugin, Fetcher::new(source, credentials, advice), &self.metrics));
        feeds.insert(key, Arc::downgrade(&feed));
        feed
    }
}
