//! Discovery and direct reads, each with a deadline.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use futures::{AsyncBufRead, AsyncBufReadExt};
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{APIGroupList, APIResourceList, ListMeta};
use kube::api::{GetParams, ListParams, WatchParams};
use kube::core::{ObjectList, PartialObjectMeta, Request};
use parking_lot::Mutex;
use phasegate_contract::Kind;
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::connection::REQUEST_DEADLINE;
use crate::error::ApiError;
use crate::object::{Object, kind_of, parse_version};

/// Objects in one page of a list, which bounds the memory that a list takes at once.
const PAGE_SIZE: u32 = 500;

/// How long one watch on a definition lasts.
const DEFINITION_WATCH_SECONDS: u32 = 240;

pub type HttpRequest = http::Request<Vec<u8>>;

/// Where the API server keeps a kind.
#[derive(Debug)]
pub struct Resource {
    pub kind: Arc<Kind>,
    pub namespaced: bool,
    plural: String,
}

impl Resource {
    /// The name of its CRD, if it is a custom resource.
    pub(crate) fn definition_name(&self) -> String {
        format!("{}.{}", self.plural, self.kind.group())
    }

    pub fn at(&self, namespace: Option<&str>) -> Request {
        let root = api_root(&self.kind);
        Request::new(match namespace.filter(|_| self.namespaced) {
            Some(namespace) => format!("{root}/namespaces/{namespace}/{}", self.plural),
            None => format!("{root}/{}", self.plural),
        })
    }
}

/// Counts the requests of a [`Reader`], and of the writer and cache that are built on it.
pub trait RequestMetrics: Send + Sync {
    fn count_request(&self, verb: &str, error: Option<&ApiError>);
}

#[derive(Clone)]
pub struct Reader {
    client: kube::Client,
    metrics: Arc<dyn RequestMetrics>,
    resources: Arc<Mutex<HashMap<Kind, Arc<Resource>>>>,
}

impl Reader {
    pub fn new(client: kube::Client, metrics: Arc<dyn RequestMetrics>) -> Self {
        Self { client, metrics, resources: Arc::default() }
    }

    /// Finds where the API server keeps a kind.
    pub async fn resource(&self, kind: &Kind) -> Result<Arc<Resource>, ApiError> {
        self.discover(kind).await?.ok_or_else(|| not_served(kind))
    }

    /// As [`resource`](Self::resource), but `None` for a kind that the cluster does not have at all, and of which
    /// there is therefore no object. One that is defined and not served may have some.
    ///
    /// Only lists that leave the kind out show that. A 404 does not, as a server that is starting gives it for any path.
    pub(crate) async fn installed(&self, kind: &Kind) -> Result<Option<Arc<Resource>>, ApiError> {
        let found = match self.discover(kind).await {
            Err(ApiError::NotServed(_)) if self.lacks_api_version(kind).await? => None,
            other => other?,
        };
        match found {
            None if self.is_defined(kind).await? => Err(not_served(kind)),
            found => Ok(found),
        }
    }

    /// `None` if the API server lists the kinds of this API version, and this is none of them.
    async fn discover(&self, kind: &Kind) -> Result<Option<Arc<Resource>>, ApiError> {
        if let Some(resource) = self.resources.lock().get(kind) {
            return Ok(Some(resource.clone()));
        }
        let plain = kind.api_version.split('/').all(is_path_segment);
        let request = http::Request::get(api_root(kind)).body(Vec::new()).ok().filter(|_| plain);
        let text = self.send("discover", kind, request.ok_or_else(|| not_served(kind))?).await?;
        let mut served = serde_json::from_str::<APIResourceList>(&text)?.resources.into_iter();
        let Some(found) = served.find(|entry| entry.kind == kind.kind && !entry.name.contains('/')) else {
            return Ok(None);
        };
        let resource =
            Arc::new(Resource { kind: kind.clone().into(), namespaced: found.namespaced, plural: found.name });
        self.resources.lock().insert(kind.clone(), resource.clone());
        Ok(Some(resource))
    }

    async fn lacks_api_version(&self, kind: &Kind) -> Result<bool, ApiError> {
        if kind.group().is_empty() {
            return Ok(kind.api_version != "v1");
        }
        let request = http::Request::get("/apis").body(Vec::new()).expect("the path is valid");
        Ok(leaves_out(&serde_json::from_str(&self.send("discover", kind, request).await?)?, &kind.api_version))
    }

    /// Definitions are large, so only those of the kind's own group are read in full.
    async fn is_defined(&self, kind: &Kind) -> Result<bool, ApiError> {
        let of = kind_of::<CustomResourceDefinition>();
        let at = Request::new(format!("{}/customresourcedefinitions", api_root(&of)));
        let names = self.send("list", &of, at.list_metadata(&ListParams::default())?).await?;
        let names = serde_json::from_str::<ObjectList<PartialObjectMeta>>(&names)?.items.into_iter();
        let is_in_group = |name: &String| name.split_once('.').is_some_and(|(_, group)| group == kind.group());
        for name in names.filter_map(|it| it.metadata.name).filter(is_in_group) {
            let definition = self.send("get", &of, at.get(&name, &GetParams::default())?).await?;
            if serde_json::from_str::<serde_json::Value>(&definition)?["spec"]["names"]["kind"] == *kind.kind {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// `None` for a CRD that does not exist.
    pub(crate) async fn definition_version(&self, name: &str) -> Result<Option<u64>, ApiError> {
        Ok(self.list_definition(name).await?.0)
    }

    /// The CRD's version, and that of the list.
    async fn list_definition(&self, name: &str) -> Result<(Option<u64>, String), ApiError> {
        let request = definitions().list_metadata(&ListParams::default().fields(&named(name)))?;
        let listed = self.send("list", &kind_of::<CustomResourceDefinition>(), request).await?;
        let ObjectList::<PartialObjectMeta> { metadata, items, .. } = serde_json::from_str(&listed)?;
        let version = items.into_iter().next().and_then(|crd| crd.metadata.resource_version);
        Ok((version.as_deref().map(parse_version).transpose()?, metadata.resource_version.unwrap_or_default()))
    }

    /// Resolves when the CRD may no longer be at `version`, which is `None` for one that does not exist, and after a
    /// few minutes in any case. It reads only metadata, and keeps nothing.
    pub async fn definition_changed(&self, name: &str, version: Option<u64>) -> Result<(), ApiError> {
        let (found, listed_at) = self.list_definition(name).await?;
        if found != version {
            return Ok(());
        }
        let params = WatchParams::default().fields(&named(name)).disable_bookmarks().timeout(DEFINITION_WATCH_SECONDS);
        let (of, request) = (kind_of::<CustomResourceDefinition>(), definitions().watch_metadata(&params, &listed_at)?);
        let mut events = std::pin::pin!(self.stream(&of, request).await?);
        let deadline = Duration::from_secs(DEFINITION_WATCH_SECONDS.into()) + REQUEST_DEADLINE;
        let first = tokio::time::timeout(deadline, events.fill_buf()).await?;
        first.map(drop).map_err(|error| ApiError::NoAnswer(error.to_string()))
    }

    /// Reads an object from the API server itself, not from the cache. `None` means that it does not exist.
    pub async fn get(&self, kind: &Kind, namespace: Option<&str>, name: &str) -> Result<Option<Arc<Object>>, ApiError> {
        if !namespace.into_iter().chain([name]).all(is_path_segment) {
            return Ok(None);
        }
        let Some(resource) = self.installed(kind).await? else { return Ok(None) };
        match self.send("get", kind, resource.at(namespace).get(name, &GetParams::default())?).await {
            Ok(text) => Ok(Some(Object::parse(&resource.kind, &text)?)),
            Err(error) if error.is_not_found() => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// Lists from the API server itself, not from the cache.
    pub async fn list(
        &self,
        kind: &Kind,
        namespace: Option<&str>,
        params: ListParams,
    ) -> Result<Vec<Arc<Object>>, ApiError> {
        Ok(self.list_pages(&*self.resource(kind).await?, namespace, params).await?.0)
    }

    /// All pages of a consistent list, and the version at which it was made.
    pub(crate) async fn list_pages(
        &self,
        resource: &Resource,
        namespace: Option<&str>,
        params: ListParams,
    ) -> Result<(Vec<Arc<Object>>, u64), ApiError> {
        #[derive(Deserialize)]
        struct Page<'a> {
            metadata: ListMeta,
            #[serde(borrow)]
            items: Option<Vec<&'a RawValue>>,
        }
        let (mut objects, mut params) = (Vec::new(), params.limit(PAGE_SIZE));
        loop {
            let text = self.send("list", &resource.kind, resource.at(namespace).list(&params)?).await?;
            let Page { metadata, items } = serde_json::from_str(&text)?;
            for item in items.unwrap_or_default() {
                objects.push(Object::parse(&resource.kind, item.get())?);
            }
            params.continue_token = metadata.continue_.filter(|token| !token.is_empty());
            if params.continue_token.is_none() {
                return Ok((objects, parse_version(&metadata.resource_version.unwrap_or_default())?));
            }
        }
    }

    pub(crate) async fn stream(
        &self,
        kind: &Kind,
        request: HttpRequest,
    ) -> Result<impl AsyncBufRead + use<>, ApiError> {
        self.note("watch", kind, self.client.request_stream(request).await.map_err(ApiError::from))
    }

    pub(crate) async fn send(&self, verb: &'static str, kind: &Kind, request: HttpRequest) -> Result<String, ApiError> {
        let result = self.note(verb, kind, self.text(request).await);
        // A server that is starting forbids everything until it has read its roles, and a refusal can fail a node for good.
        if let Err(ApiError::Answered { code: 403, message, .. }) = &result
            && self.is_starting().await
        {
            let message = format!("the API server does not show as ready at /readyz, and says: {message}");
            return Err(ApiError::answered(503, "NotReady", message));
        }
        result
    }

    /// A 403 counts, since a server that is starting forbids this path too. A 404 is from a proxy that hides it.
    async fn is_starting(&self) -> bool {
        let request = http::Request::get("/readyz").body(Vec::new()).expect("the path is valid");
        self.text(request)
            .await
            .is_err_and(|error| !matches!(error, ApiError::Answered { code: 404, .. } | ApiError::NotServed(_)))
    }

    /// The client's own deadline ends with the headers; this one covers a body that never ends.
    async fn text(&self, request: HttpRequest) -> Result<String, ApiError> {
        Ok(tokio::time::timeout(2 * REQUEST_DEADLINE, self.client.request_text(request)).await??)
    }

    /// Counts a request. A kind that is not served is discovered again, since it may come back different.
    fn note<T>(&self, verb: &str, kind: &Kind, result: Result<T, ApiError>) -> Result<T, ApiError> {
        self.metrics.count_request(verb, result.as_ref().err());
        if let Err(ApiError::NotServed(_)) = result {
            self.resources.lock().remove(kind);
            return Err(not_served(kind));
        }
        result
    }
}

/// A list without the API of CRDs, which every cluster has, is from a server that has yet to fill it, and shows nothing.
fn leaves_out(list: &APIGroupList, api_version: &str) -> bool {
    let has = |wanted: &str| list.groups.iter().flat_map(|group| &group.versions).any(|it| it.group_version == wanted);
    has(&kind_of::<CustomResourceDefinition>().api_version) && !has(api_version)
}

fn not_served(kind: &Kind) -> ApiError {
    ApiError::NotServed(format!("the API server does not serve {kind}"))
}

/// Whether text can stand in a URL path without changing what the path means.
pub(crate) fn is_path_segment(text: &str) -> bool {
    !matches!(text, "" | "." | "..") && text.bytes().all(|byte| byte.is_ascii_graphic() && !b"/%?#\\".contains(&byte))
}

fn definitions() -> Request {
    Request::new(format!("{}/customresourcedefinitions", api_root(&kind_of::<CustomResourceDefinition>())))
}

fn named(name: &str) -> String {
    format!("metadata.name={name}")
}

fn api_root(kind: &Kind) -> String {
    format!("/{}/{}", if kind.group().is_empty() { "api" } else { "apis" }, kind.api_version)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_a_filled_list_of_groups_shows_that_an_api_version_is_absent() {
        let list = |groups: &[&str]| {
            let group =
                |name| json!({"name": name, "versions": [{"groupVersion": format!("{name}/v1"), "version": "v1"}]});
            serde_json::from_value(json!({"groups": Vec::from_iter(groups.iter().map(group))})).unwrap()
        };
        assert!(leaves_out(&list(&["apiextensions.k8s.io", "batch"]), "apps/v1"));
        assert!(!leaves_out(&list(&["apiextensions.k8s.io", "apps"]), "apps/v1"));
        assert!(!leaves_out(&list(&["apiregistration.k8s.io"]), "apps/v1"));
    }
}
