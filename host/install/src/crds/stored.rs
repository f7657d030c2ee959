//! Looks at every stored object of a kind, in all namespaces, with one page in memory at a time.

use kube::Api;
use kube::api::{ApiResource, DynamicObject, GroupVersionKind, ListParams};
use kube::core::GroupVersion;
use phasegate_cluster::status_code;
use phasegate_contract::Kind;
use phasegate_sandbox::schema::listed_version;
use serde_json::{Value, json};

use crate::cluster::{Cluster, Error};
use crate::finding::{Finding, Findings};
use crate::objects::text;
use crate::request::{self, failed};

/// What `judge` says of the objects that a CRD defines. Not being able to see them is a finding too.
pub(super) async fn examine(
    cluster: &Cluster,
    crd: &Value,
    judge: impl Fn(&Value) -> Vec<String>,
) -> Result<Vec<Finding>, Error> {
    let Some(version) = listed_version(crd) else {
        return Ok(unchecked("the CRD serves no version"));
    };
    let kind = GroupVersionKind::gvk(text(crd, "/spec/group"), version, text(crd, "/spec/names/kind"));
    examine_resource(cluster, &ApiResource::from_gvk_with_plural(&kind, text(crd, "/spec/names/plural")), judge).await
}

/// As [`examine`], for a kind whose CRD is not at hand.
pub(super) async fn examine_kind(
    cluster: &Cluster,
    kind: &Kind,
    judge: impl Fn(&Value) -> Vec<String>,
) -> Result<Vec<Finding>, Error> {
    match discover(cluster, kind).await? {
        Some(resource) => examine_resource(cluster, &resource, judge).await,
        None => Ok(Vec::new()),
    }
}

/// `None` if the cluster does not serve the kind.
pub(super) async fn discover(cluster: &Cluster, kind: &Kind) -> Result<Option<ApiResource>, Error> {
    let Ok(version) = kind.api_version.parse::<GroupVersion>() else { return Ok(None) };
    match kube::discovery::pinned_kind(&cluster.client, &version.with_kind(&kind.kind)).await {
        Ok((resource, _)) => Ok(Some(resource)),
        Err(error) if matches!(error, kube::Error::Discovery(_)) || status_code(&error) == Some(404) => Ok(None),
        Err(error) => Err(failed(format!("look up {kind}"))(error).into()),
    }
}

async fn examine_resource(
    cluster: &Cluster,
    resource: &ApiResource,
    judge: impl Fn(&Value) -> Vec<String>,
) -> Result<Vec<Finding>, Error> {
    let (api, mut findings) = (Api::all_with(cluster.client.clone(), resource), Findings::default());
    let visit = |object: DynamicObject| {
        let object = json!(object);
        findings.add(&object, judge(&object));
    };
    match request::for_each(&api, ListParams::default(), visit).await {
        Ok(()) => Ok(findings.into_list()),
        Err(error) if status_code(&error) == Some(403) => {
            Ok(unchecked(&format!("you may not list {}.{} in all namespaces", resource.plural, resource.group)))
        }
        Err(error) => Err(failed(format!("list {}", resource.plural))(error).into()),
    }
}

fn unchecked(why: &str) -> Vec<Finding> {
    vec![Finding { what: format!("the stored objects cannot be checked, since {why}"), ..Finding::default() }]
}
