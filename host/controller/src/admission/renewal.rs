//! Keeps the webhook's certificate fit and trusted. Only the leader does this.
//!
//! ```text
//! trust the new authority too ─▶ wait ─▶ store the new certificate ─▶ wait ─▶ stop trusting the old authority
//! ```
//!
//! Replicas serve whatever the Secret holds, so in this order none ever shows a certificate that is not trusted.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use k8s_openapi::api::admissionregistration::v1::ValidatingWebhookConfiguration;
use phasegate_api::names;
use phasegate_cluster::{ApiError, Backoff, Interest, Object, kind_of, scope};
use phasegate_sandbox::Scope;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep_until};

use super::certificate::{self, Authority, Certificate, decode_bundle, encode_bundle};
use crate::host::Host;

/// How long every API server gets to learn of a new authority.
const TRUST_DELAY: Duration = Duration::from_secs(5);
/// How long every replica gets to learn of a new certificate. A watch that has gone mute is replaced within this.
const DISTRUST_DELAY: Duration = Duration::from_secs(60);
const EXPIRY_CHECK_INTERVAL: Duration = Duration::from_secs(3600);
const MAX_RETRY_BACKOFF: Duration = Duration::from_secs(30);
/// Each leader that dies in the middle of a renewal leaves one behind.
const MAX_AUTHORITIES: usize = 4;

#[derive(Debug, thiserror::Error)]
enum Error {
    #[error(transparent)]
    Api(#[from] ApiError),
    #[error("cannot issue a certificate: {0}")]
    Issue(#[from] rcgen::Error),
}

/// It never ends.
pub async fn keep_certificate(host: Arc<Host>) {
    let only_ours = Scope { name: Some(names::WEBHOOK.into()), ..scope(kind_of::<ValidatingWebhookConfiguration>()) };
    let (configurations, secrets) = (host.cache.store(&only_ours), certificate::store(&host));
    let (mut renewal, mut backoff) = (Renewal::default(), Backoff::up_to(MAX_RETRY_BACKOFF));
    loop {
        let interest = Interest::new();
        let configuration = configurations.get(None, names::WEBHOOK, &interest);
        let secret = secrets.get(Some(&host.namespace), names::WEBHOOK_SECRET, &interest);
        let (Ok(Some(configuration)), Ok(secret)) = (configuration, secret) else {
            interest.changed().await;
            continue;
        };
        let due = renewal.advance(&host, &configuration, secret.as_deref()).await;
        let due = due.inspect(|_| backoff.reset()).unwrap_or_else(|error| {
            tracing::warn!(%error, "cannot keep the webhook's certificate; trying again");
            Instant::now() + backoff.next_delay()
        });
        tokio::select! {
            () = interest.changed() => {}
            () = sleep_until(due) => {}
        }
    }
}

#[derive(Default)]
struct Renewal {
    /// A certificate that is not in the Secret yet, and when it may go there.
    pending: Option<(Certificate, Instant)>,
    /// The authority of the Secret's certificate, and when all others may be dropped.
    current: Option<(Authority, Instant)>,
}

#[derive(Debug, PartialEq)]
enum Action {
    /// Makes this the `caBundle` of every entry.
    Trust(String),
    /// Makes this the `data` of the Secret.
    Store(Value),
    Rest(Instant),
}

impl Renewal {
    /// Makes at most one write, and says when to look again.
    async fn advance(
        &mut self,
        host: &Host,
        configuration: &Object,
        secret: Option<&Object>,
    ) -> Result<Instant, Error> {
        let mut webhooks = configuration.value()["webhooks"].as_array().cloned().unwrap_or_default();
        let stored = secret.and_then(|secret| Certificate::from_secret(&secret.value()));
        match self.next(&webhooks, stored.as_ref(), Timestamp::now())? {
            Action::Rest(until) => return Ok(until),
            Action::Trust(bundle) => {
                webhooks.iter_mut().for_each(|webhook| webhook["clientConfig"]["caBundle"] = json!(bundle));
                host.writer.patch(&configuration.reference(), json!({"webhooks": webhooks})).await?;
            }
            Action::Store(data) => {
                // The owner takes the Secret with it, however the webhook is turned off.
                let owner = configuration.reference();
                let owner =
                    json!({"apiVersion": owner.api_version, "kind": owner.kind, "name": owner.name, "uid": owner.uid});
                let metadata = json!({
                    "name": names::WEBHOOK_SECRET,
                    "namespace": host.namespace,
                    "labels": {"app.kubernetes.io/part-of": "phasegate"},
                    "ownerReferences": [owner],
                });
                host.writer
                    .apply(&json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "data": data}))
                    .await?;
                tracing::info!("the webhook has a new certificate");
            }
        }
        // The write's own change ends this wait. It only paces a write that something undoes.
        Ok(Instant::now() + TRUST_DELAY)
    }

    fn next(&mut self, webhooks: &[Value], stored: Option<&Certificate>, now: Timestamp) -> Result<Action, Error> {
        let (hosts, instant) = (hosts(webhooks), Instant::now());
        if hosts.is_empty() {
            return Ok(Action::Rest(instant + EXPIRY_CHECK_INTERVAL));
        }
        let bundles = webhooks.iter().map(|webhook| webhook["clientConfig"]["caBundle"].as_str().unwrap_or_default());
        let trusted: Vec<_> = bundles.clone().flat_map(decode_bundle).collect();
        let trust = |wanted: &[Authority]| {
            let wanted = encode_bundle(wanted);
            bundles.clone().any(|bundle| bundle != wanted).then_some(Action::Trust(wanted))
        };

        if let Some(Certificate { authority, .. }) = stored.filter(|stored| stored.is_fit(&hosts, now)) {
            self.pending = None;
            self.current.take_if(|(known, _)| known != authority);
            let alone_at = self.current.get_or_insert_with(|| (authority.clone(), instant + DISTRUST_DELAY)).1;
            let (others, due) =
                if instant < alone_at { (trusted, alone_at) } else { (Vec::new(), instant + EXPIRY_CHECK_INTERVAL) };
            return Ok(trust(&ending_with(others, &[authority])).unwrap_or(Action::Rest(due)));
        }

        self.current = None;
        let pending = match self.pending.take().filter(|(pending, _)| pending.is_fit(&hosts, now)) {
            Some(pending) => pending,
            None => (Certificate::issue(&hosts, now)?, instant),
        };
        let (pending, store_at) = self.pending.insert(pending);
        let needed: Vec<_> = stored.into_iter().chain([&*pending]).map(|it| &it.authority).collect();
        // While nothing is trusted there is no gap to avoid.
        let delay = if trusted.is_empty() { Duration::ZERO } else { TRUST_DELAY };
        if let Some(action) = trust(&ending_with(trusted, &needed)) {
            *store_at = instant + delay;
            return Ok(action);
        }
        Ok(if instant < *store_at { Action::Rest(*store_at) } else { Action::Store(pending.secret_data()) })
    }
}

/// The latest of `others`, each once, and then `needed`.
fn ending_with(others: Vec<Authority>, needed: &[&Authority]) -> Vec<Authority> {
    let mut all = Vec::new();
    for authority in others.into_iter().chain(needed.iter().copied().cloned()) {
        all.retain(|earlier| *earlier != authority);
        all.push(authority);
    }
    all.split_off(all.len().saturating_sub(MAX_AUTHORITIES))
}

/// The names that the API server expects in the certificate. For a Service it is the same however that is routed.
fn hosts(webhooks: &[Value]) -> Vec<String> {
    let host = |webhook: &Value| {
        let (url, service) = (&webhook["clientConfig"]["url"], &webhook["clientConfig"]["service"]);
        match url.as_str() {
            Some(url) => Some(url.parse::<http::Uri>().ok()?.host()?.trim_matches(['[', ']']).to_owned()),
            None => Some(format!("{}.{}.svc", service["name"].as_str()?, service["namespace"].as_str()?)),
        }
    };
    let can_be_certified = |host: &String| rustls::pki_types::ServerName::try_from(host.as_str()).is_ok();
    Vec::from_iter(webhooks.iter().filter_map(host).filter(can_be_certified).collect::<BTreeSet<_>>())
}

#[cfg(test)]
mod tests {
    use jiff::SignedDuration;

    use super::*;

    /// A webhook's configuration and Secret, on a paused clock.
    struct Scene {
        renewal: Renewal,
        webhooks: Vec<Value>,
        secret: Option<Certificate>,
        now: Timestamp,
    }

    impl Scene {
        async fn settled() -> Self {
            let webhook = json!({"clientConfig": {"service": {"name": "hook", "namespace": "ops"}}});
            let mut scene =
                Self { renewal: Renewal::default(), webhooks: vec![webhook; 2], secret: None, now: Timestamp::now() };
            assert_eq!(scene.settle().await, ["0s trust 1", "0s store"]);
            scene
        }

        fn trusted(&self) -> Vec<Authority> {
            decode_bundle(self.webhooks[1]["clientConfig"]["caBundle"].as_str().unwrap_or_default())
        }

        /// The writes until there is nothing left to do. None may leave the stored certificate without trust.
        async fn settle(&mut self) -> Vec<String> {
            let (start, mut writes) = (Instant::now(), Vec::new());
            loop {
                let write = match self.renewal.next(&self.webhooks, self.secret.as_ref(), self.now).unwrap() {
                    Action::Rest(until) if until >= Instant::now() + EXPIRY_CHECK_INTERVAL => return writes,
                    Action::Rest(until) => {
                        sleep_until(until).await;
                        continue;
                    }
                    Action::Trust(bundle) => {
                        self.webhooks.iter_mut().for_each(|it| it["clientConfig"]["caBundle"] = json!(bundle));
                        format!("trust {}", self.trusted().len())
                    }
                    Action::Store(data) => {
                        self.secret = Certificate::from_secret(&json!({"data": data}));
                        "store".into()
                    }
                };
                writes.push(format!("{}s {write}", start.elapsed().as_secs()));
                assert!(self.secret.iter().all(|it| self.trusted().contains(&it.authority)) && writes.len() < 10);
            }
        }
    }

    const REPLACED: [&str; 3] = ["0s trust 2", "5s store", "65s trust 1"];

    #[tokio::test(start_paused = true)]
    async fn a_certificate_that_is_old_deleted_or_for_another_host_is_replaced_without_a_gap() {
        let mut scene = Scene::settled().await;
        assert_eq!(scene.settle().await, [""; 0]);
        scene.now += SignedDuration::from_hours(24 * 300);
        assert_eq!(scene.settle().await, REPLACED);
        scene.secret = None;
        assert_eq!(scene.settle().await, REPLACED);
        scene.webhooks[0]["clientConfig"]["url"] = json!("https://[::1]:8443/");
        assert_eq!(scene.settle().await, REPLACED);
        assert_eq!(hosts(&scene.webhooks), ["::1", "hook.ops.svc"]);
    }

    #[tokio::test(start_paused = true)]
    async fn a_bundle_that_is_wiped_or_garbled_comes_back_with_the_same_certificate() {
        let mut scene = Scene::settled().await;
        for bundle in [Value::Null, json!("Z2FyYmFnZQ==")] {
            scene.webhooks[1]["clientConfig"]["caBundle"] = bundle;
            assert_eq!(scene.settle().await, ["0s trust 1"]);
        }
    }

    #[tokio::test(start_paused = true)]
    async fn leaders_that_keep_dying_neither_grow_the_bundle_nor_push_out_the_serving_authority() {
        let mut scene = Scene::settled().await;
        scene.now += SignedDuration::from_hours(24 * 300);
        for _ in 0..10 {
            let action = Renewal::default().next(&scene.webhooks, scene.secret.as_ref(), scene.now).unwrap();
            let Action::Trust(bundle) = action else { panic!("a new leader begins with the bundle") };
            scene.webhooks.iter_mut().for_each(|it| it["clientConfig"]["caBundle"] = json!(bundle));
        }
        assert_eq!(scene.trusted().len(), MAX_AUTHORITIES);
        assert!(scene.trusted().contains(&scene.secret.unwrap().authority));
    }
}
