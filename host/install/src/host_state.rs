//! Whether a host is at work, as its Lease tells. Without one, all that the cluster says about plugins and jobs is old.

use jiff::Timestamp;
use k8s_openapi::api::coordination::v1::Lease;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::FieldsV1;
use kube::api::{ObjectMeta, PostParams};
use kube::core::Status;
use kube::{Api, Client, ResourceExt};
use phasegate_api::Trouble;
use phasegate_api::names::{self, annotation};
use phasegate_cluster::{ApiError, OPEN_FOR, describe, status_code};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum HostState {
    Leading(Leader),
    /// With the seconds since the Lease was last written, if there is one.
    Absent(Option<i64>),
    /// The Lease cannot be read, for this reason.
    Unknown(String),
}

/// What the host that leads says on its Lease.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Leader {
    pub name: String,
    /// Empty for a host of 0.1.0.
    pub version: String,
    /// What it cannot read or write.
    pub troubles: Vec<Trouble>,
}

impl HostState {
    pub async fn read(client: &Client, namespace: &str) -> Self {
        match read_lease(client, namespace).await {
            Ok(Some((lease, now))) => Self::of(&lease, now),
            Ok(None) => Self::Absent(None),
            Err(cause) => Self::Unknown(cause),
        }
    }

    /// Both times are the API server's, in whole seconds, so neither our clock nor the host's matters.
    fn of(lease: &Lease, now: Timestamp) -> Self {
        let spec = lease.spec.clone().unwrap_or_default();
        let owns_renewal = |fields: &FieldsV1| fields.0["f:spec"].get("f:renewTime").is_some();
        let renewals = lease.managed_fields().iter().filter(|entry| entry.fields_v1.as_ref().is_some_and(owns_renewal));
        let written = renewals.filter_map(|entry| Some(entry.time.as_ref()?.0)).max();
        let age = written.or(spec.renew_time.map(|time| time.0)).map(|time| now.duration_since(time).as_secs());
        // A host stops writing this long after its last renewal, well before its Lease runs out.
        let is_fresh = age.is_some_and(|age| age <= OPEN_FOR.as_secs().cast_signed());
        let Some(holder) = spec.holder_identity.filter(|holder| is_fresh && !holder.is_empty()) else {
            return Self::Absent(age);
        };
        let troubles = lease.annotations().get(annotation::TROUBLES).and_then(|text| serde_json::from_str(text).ok());
        Self::Leading(Leader {
            // A random suffix tells two runs of one name apart.
            name: holder.rsplit_once('_').map_or(holder.as_str(), |(name, _)| name).into(),
            version: lease.annotations().get(annotation::VERSION).cloned().unwrap_or_default(),
            troubles: troubles.unwrap_or_default(),
        })
    }

    /// What a command says before any state, unless a host is known to lead.
    pub fn warning(&self, namespace: &str) -> Option<String> {
        let lease = format!("the Lease {namespace}/{}", names::LEASE);
        let age = match self {
            Self::Leading(_) => return None,
            Self::Unknown(cause) => return Some(format!("cannot tell whether a host holds {lease}: {cause}")),
            Self::Absent(age) => age.map(|seconds| format!(", last renewed {seconds}s ago")).unwrap_or_default(),
        };
        Some(format!("no host holds {lease}{age}, so nothing moves and what follows may be out of date"))
    }
}

/// With the time at which the API server answered.
async fn read_lease(client: &Client, namespace: &str) -> Result<Option<(Lease, Timestamp)>, String> {
    let path = format!("/apis/coordination.k8s.io/v1/namespaces/{namespace}/leases/{}", names::LEASE);
    let request = http::Request::get(path).body(kube::client::Body::empty()).map_err(|error| error.to_string())?;
    let (head, body) = client.send(request).await.map_err(|error| describe(&error))?.into_parts();
    let body = body.collect_bytes().await.map_err(|error| describe(&error))?;
    let date = head.headers.get(http::header::DATE).map(|date| date.as_bytes());
    let now = date.and_then(|date| jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(date).ok());
    if head.status.is_success() {
        let lease = serde_json::from_slice(&body).map_err(|error| error.to_string())?;
        return Ok(Some((lease, now.unwrap_or_else(Timestamp::now))));
    }
    let error = ApiError::from(serde_json::from_slice::<Status>(&body).map_err(|_| head.status.to_string())?);
    if error.is_not_found() { Ok(None) } else { Err(error.to_string()) }
}

/// Why the cluster stores no write at all, if it does not. A host cannot say so itself, since it cannot renew its Lease.
///
/// It asks by creating the Lease, which must exist. That changes nothing, but a full etcd refuses it before it looks.
pub async fn storage_failure(client: &Client, namespace: &str) -> Option<String> {
    let lease = Lease { metadata: ObjectMeta { name: Some(names::LEASE.into()), ..ObjectMeta::default() }, spec: None };
    let error = Api::namespaced(client.clone(), namespace).create(&PostParams::default(), &lease).await.err()?;
    matches!(status_code(&error), Some(500..)).then(|| format!("the cluster stores no writes: {}", describe(&error)))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_lease_is_judged_by_the_api_servers_clock_and_not_by_its_holders() {
        let state = |holder: &str, now: &str| {
            let entry = |time, field: &str| json!({"time": time, "fieldsV1": {"f:spec": {field: {}}}});
            let entries = [entry("2030-01-01T12:00:00Z", "f:renewTime"), entry("2030-01-01T12:00:29Z", "f:strategy")];
            let spec = json!({"holderIdentity": holder, "renewTime": "2020-01-01T00:00:00.000000Z"});
            let lease = serde_json::from_value(json!({"metadata": {"managedFields": entries}, "spec": spec})).unwrap();
            HostState::of(&lease, now.parse().unwrap())
        };
        assert_eq!(
            state("a", "2030-01-01T12:00:03Z"),
            HostState::Leading(Leader { name: "a".into(), ..Leader::default() })
        );
        assert_eq!(state("a", "2030-01-01T12:00:30Z"), HostState::Absent(Some(30)));
        assert_eq!(state("", "2030-01-01T12:00:03Z"), HostState::Absent(Some(3)));
    }
}
