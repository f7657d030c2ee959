//! Discovery and direct reads, each with a deadline.

use std::collections::HashMap;
use std::sync::Arc;

use futures::AsyncBufRead;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{APIResourceList, ListMeta};
use kube::api::{GetParams, ListParams};
use kube::core::Request;
use parking_lot::Mutex;
use phasegate_contract::Kind;
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::connection::REQUEST_DEADLINE;
use crate::error::ApiError;
use crate::object::{Object, parse_version};

/// Objects in one page of a list, which bounds the memory that a list takes at once.
const PAGE_SIZE: u32 = 500;

pub type HttpRequest = http::Request<Vec<u8>>;

/// Where the API server keeps a kind.
#[derive(Debug)]
pub struct Resource {
    pub kind: Arc<Kind>,
    pub namespaced: bool,
    plural: String,
}

impl Resource {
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

    /// Finds where the API server keeps a kind. A kind that is not installed gives 404.
    pub async fn resource(&self, kind: &Kind) -> Result<Arc<Resource>, ApiError> {
        if let Some(resource) = self.resources.lock().get(kind) {
            return Ok(resource.clone());
        }
        let not_installed = || ApiError::answered(404, "NotFound", format!("{kind} is not installed in this cluster"));
        let plain = kind.api_version.split('/').all(is_path_segment);
        let request =
            http::Request::get(api_root(kind)).body(Vec::new()).ok().filter(|_| plain).ok_or_else(not_installed)?;
        let text =
            self.send("discover", request).await.map_err(|e| if e.is_not_found() { not_installed() } else { e })?;
        let mut served = serde_json::from_str::<APIResourceList>(&text)?.resources.into_iter();
        let found =
            served.find(|entry| entry.kind == kind.kind && !entry.name.contains('/')).ok_or_else(not_installed)?;
        let resource =
            Arc::new(Resource { kind: kind.clone().into(), namespaced: found.namespaced, plural: found.name });
        self.resources.lock().insert(kind.clone(), resource.clone());
        Ok(resource)
    }

    /// Drops what discovery said about a kind whose definition is gone, since it may come back different.
    pub fn forget(&self, kind: &Kind) {
        self.resources.lock().remove(kind);
    }

    /// Reads an object from the API server itself, not from the cache.
    pub async fn get(&self, kind: &Kind, namespace: Option<&str>, name: &str) -> Result<Option<Arc<Object>>, ApiError> {
        if !namespace.into_iter().chain([name]).all(is_path_segment) {
            return Ok(None);
        }
        let read = async {
            let resource = self.resource(kind).await?;
            let text = self.send("get", resource.at(namespace).get(name, &GetParams::default())?).await?;
            Ok(Object::parse(&resource.kind, &text)?)
        };
        read.await.map(Some).or_else(|error: ApiError| if error.is_not_found() { Ok(None) } else { Err(error) })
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
            let text = self.send("list", resource.at(namespace).list(&params)?).await?;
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

    pub(crate) async fn stream(&self, request: HttpRequest) -> Result<impl AsyncBufRead + use<>, ApiError> {
        let result = self.client.request_stream(request).await.map_err(ApiError::from);
        self.metrics.count_request("watch", result.as_ref().err());
        result
    }

    pub(crate) async fn send(&self, verb: &'static str, request: HttpRequest) -> Result<String, ApiError> {
        // The client's own deadline ends with the headers; this one covers a body that never ends.
        let result =
            async { Ok(tokio::time::timeout(2 * REQUEST_DEADLINE, self.client.request_text(request)).await??) }.await;
        self.metrics.count_request(verb, result.as_ref().err());
        result
    }
}

/// Whether text can stand in a URL path without changing what the path means.
pub(crate) fn is_path_segment(text: &str) -> bool {
    !matches!(text, "" | "." | "..") && text.bytes().all(|byte| byte.is_ascii_graphic() && !b"/%?#\\".contains(&byte))
}

fn api_root(kind: &Kind) -> String {
    format!("/{}/{}", if kind.group().is_empty() { "api" } else { "apis" }, kind.api_version)
}
