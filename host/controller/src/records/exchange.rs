//! Carries records from the leading host to the command line, through the API server.
//!
//! The caller creates a ConfigMap in the host's namespace, the leader writes its answer there, and
//! the caller deletes it. So Kubernetes authorises every request, and no port has to be reachable.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use k8s_openapi::ByteString;
use k8s_openapi::api::core::v1::ConfigMap;
use kube::api::{Api, DeleteParams, ObjectMeta, PostParams};
use kube::{Client, ResourceExt};
use phasegate_cluster::{Cache, Filter, Interest, Object, Writer, kind_of};
use phasegate_contract::JobKind;
use phasegate_sandbox::case::Case;
use phasegate_sandbox::{RECORD_REQUEST, Record, Scope};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::time::{Instant, sleep, timeout};

use super::seal::{OneTimeKey, seal};
use super::{LogEntry, Records};
use crate::registry::Registry;

const QUESTION: &str = "question";
const PUBLIC_KEY: &str = "key";
const ANSWER: &str = "answer";
/// The size of a compressed answer, which must fit in a ConfigMap's 1 MiB.
const MAX_ANSWER_BYTES: usize = 900 << 10;
/// Longer than a standby takes to replace a crashed leader.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(30);
/// The host deletes a request whose caller has not.
const ABANDONED_AFTER: Duration = Duration::from_secs(60);
const POLL_INTERVAL: Duration = Duration::from_millis(100);
const RETRY_INTERVAL: Duration = Duration::from_secs(2);

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
enum Question {
    Logs { plugin: String },
    Cases { plugin: String, job_uid: String },
}

#[derive(Debug, thiserror::Error)]
pub enum AskError {
    #[error("{message}; reading the host's records takes create, get and delete on ConfigMaps in {namespace}")]
    Forbidden { namespace: String, message: String },
    #[error("{0}")]
    Api(String),
    #[error("no host in namespace {0} answered within {ANSWER_TIMEOUT:?}; is one running?")]
    NoAnswer(String),
    #[error("the host cannot answer: {0}")]
    Refused(String),
    #[error("the host's answer cannot be read; use the same version of phasegate as it does")]
    Unreadable,
}

/// A plugin's recent log lines, oldest first.
pub async fn ask_for_logs(client: Client, namespace: &str, plugin: &str) -> Result<Vec<LogEntry>, AskError> {
    ask(client, namespace, &Question::Logs { plugin: plugin.into() }).await
}

/// A plugin's recent calls about one job, oldest first.
pub async fn ask_for_cases(
    client: Client,
    namespace: &str,
    plugin: &str,
    job_uid: &str,
) -> Result<Vec<Case>, AskError> {
    ask(client, namespace, &Question::Cases { plugin: plugin.into(), job_uid: job_uid.into() }).await
}

async fn ask<T: DeserializeOwned>(client: Client, namespace: &str, question: &Question) -> Result<T, AskError> {
    let failed =
        |error: kube::Error| match (phasegate_cluster::status_code(&error), phasegate_cluster::describe(&error)) {
            (Some(403), message) => AskError::Forbidden { namespace: namespace.into(), message },
            (_, message) => AskError::Api(message),
        };
    let key = OneTimeKey::new().map_err(|_| AskError::Api("this machine gives no random numbers".into()))?;
    let request = ConfigMap {
        metadata: ObjectMeta {
            generate_name: Some("phasegate-record-request-".into()),
            labels: Some([(RECORD_REQUEST.into(), "true".into())].into()),
            ..Default::default()
        },
        data: Some([(QUESTION.into(), json!(question).to_string())].into()),
        binary_data: Some([(PUBLIC_KEY.into(), ByteString(key.public.clone()))].into()),
        ..Default::default()
    };
    let api = Api::<ConfigMap>::namespaced(client, namespace);
    let name = api.create(&PostParams::default(), &request).await.map_err(failed)?.name_any();
    let answered = async {
        loop {
            sleep(POLL_INTERVAL).await;
            if let Some(answer) = api.get(&name).await?.binary_data.and_then(|mut entries| entries.remove(ANSWER)) {
                return Ok(answer.0);
            }
        }
    };
    let sealed = timeout(ANSWER_TIMEOUT, answered).await;
    // If this fails, the host deletes it.
    let _ = api.delete(&name, &DeleteParams::default()).await;
    let sealed = sealed.map_err(|_| AskError::NoAnswer(namespace.into()))?.map_err(failed)?;
    let json = key.open(&sealed).ok().and_then(|compressed| zstd::decode_all(&compressed[..]).ok());
    let answer: Option<Result<T, String>> = json.and_then(|json| serde_json::from_slice(&json).ok());
    answer.ok_or(AskError::Unreadable)?.map_err(AskError::Refused)
}

/// The parts of the leading host that answer requests for records.
pub(crate) struct Server {
    pub namespace: String,
    pub cache: Arc<Cache>,
    pub writer: Writer,
    pub registry: Arc<Registry>,
    pub records: Arc<Records>,
}

/// Answers requests for as long as this host leads.
pub(crate) async fn serve(host: Arc<Server>) {
    let (kind, namespace) = (kind_of::<ConfigMap>(), Some(host.namespace.clone()));
    let requests = host.cache.store(&Scope { kind, namespace, label_selector: RECORD_REQUEST.into(), name: None });
    let mut first_seen = HashMap::<String, Instant>::new();
    loop {
        let interest = Interest::new();
        let open = requests.list(&Filter::default(), &interest).unwrap_or_default();
        first_seen.retain(|uid, _| open.iter().any(|request| request.uid == *uid));
        for request in open.iter().filter(|request| !request.deleting) {
            let age = first_seen.entry(request.uid.clone()).or_insert_with(Instant::now).elapsed();
            if let Err(error) = handle_request(&host, request, age).await {
                tracing::debug!(request = request.name, %error, "cannot answer a request for records");
            }
        }
        let _ = timeout(if open.is_empty() { Duration::MAX } else { RETRY_INTERVAL }, interest.changed()).await;
    }
}

async fn handle_request(host: &Arc<Server>, request: &Object, age: Duration) -> anyhow::Result<()> {
    let ConfigMap { data, binary_data, .. } = serde_json::from_str(&request.json())?;
    let (data, mut binary_data) = (data.unwrap_or_default(), binary_data.unwrap_or_default());
    // A ConfigMap that only happens to have the label is not ours to delete.
    let Some((question, key)) = data.get(QUESTION).zip(binary_data.remove(PUBLIC_KEY)) else { return Ok(()) };
    if age > ABANDONED_AFTER {
        host.writer.delete(&request.reference()).await?;
    } else if !binary_data.contains_key(ANSWER) {
        let (source, question) = (host.clone(), serde_json::from_str(question));
        let answer = tokio::task::spawn_blocking(move || compress(&answer(&source, question))).await??;
        let sealed = seal(&key.0, answer).map_err(|_| anyhow::anyhow!("its key is not valid"))?;
        host.writer.patch(&request.reference(), json!({"binaryData": {ANSWER: ByteString(sealed)}})).await?;
    }
    Ok(())
}

fn answer(host: &Server, question: serde_json::Result<Question>) -> Result<serde_json::Value, String> {
    match question.map_err(|error| format!("it does not know the question ({error}); is it an older version?"))? {
        Question::Logs { plugin } => Ok(json!(host.records.logs(&plugin))),
        Question::Cases { plugin, job_uid } => {
            let kinds: Vec<_> = host.registry.owners(&Interest::new()).into_iter().map(|owner| owner.kind).collect();
            let records = host.records.calls.lock().of(&job_uid, &plugin);
            Ok(json!(cases_that_fit(&records, &kinds)))
        }
    }
}

/// The newest cases that fit in an answer, oldest first. A call that only repeats a later one is left out.
fn cases_that_fit(newest_first: &[Arc<Record>], kinds: &[Arc<JobKind>]) -> Vec<Case> {
    let (mut cases, mut room) = (Vec::<Case>::new(), MAX_ANSWER_BYTES);
    for case in newest_first.iter().map(|record| record.to_case(kinds)) {
        let is_repeat =
            cases.iter().any(|it| it.call == case.call && it.expect == case.expect && it.nodes == case.nodes);
        if !is_repeat && let Some(left) = compress(&case).ok().and_then(|bytes| room.checked_sub(bytes.len())) {
            room = left;
            cases.push(case);
        }
    }
    cases.reverse();
    cases
}

fn compress(value: &impl Serialize) -> std::io::Result<Vec<u8>> {
    zstd::bulk::compress(&serde_json::to_vec(value)?, zstd::DEFAULT_COMPRESSION_LEVEL)
}
